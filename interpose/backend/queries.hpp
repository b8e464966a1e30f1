// The tracer's own questions to MPI. They are all local, and asked only about handles that MPI
// has just accepted or made: one about a bad handle could crash, or fire an error handler.
#pragma once

#include <optional>

#include "interpose/backend/mpi_api.hpp"
#include "interpose/handles/known_handles.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

using buffer::Lock;
using handles::CommInfo;
using handles::CommLayout;
using handles::Handle;
using handles::handle_of;
using recorder::Recorder;

/// After MPI_Init, or MPI_Session_init with its session.
void note_start(std::optional<MPI_Session> session);
/// After MPI_Finalize, or MPI_Session_finalize with the session that it was given.
void note_finish(std::optional<MPI_Session> session);

CommLayout layout_of(MPI_Comm comm);
/// World ranks.
RankList members_of(MPI_Group group);

void learn_type(MPI_Datatype type);

Failure failure_of(int code);

/// Looks up a call's handles. Before the call only the tables of handles are asked; if that missed
/// and the call then succeeded, it is described again with MPI's help.
class Lookup {
public:
    explicit Lookup(handles::ThreadHandles& cache) : cache_(cache) {}

    [[nodiscard]] bool has_missed() const { return missed_; }
    void allow_asking() { may_ask_ = true; }

    /// Valid until the next one; null if it is unknown.
    MPITAP_HOT const CommInfo* find(CommKind kind, Handle handle) {
        return handles::shared.comms.find(kind, handle, cache_.comms);
    }

    MPITAP_HOT const CommInfo* find(MPI_Comm comm) {
        const CommInfo* found = find(CommKind::communicator, handle_of(comm));
        if (found == nullptr && miss()) [[unlikely]] {
            found = learn_comm(comm, cache_);
        }
        return found;
    }

    /// Absent if unknown. MPI may ignore the type of an empty buffer, so this does too.
    MPITAP_HOT std::int64_t bytes(std::int64_t count, MPI_Datatype type) {
        if (count <= 0) {
            return count == 0 ? 0 : absent;
        }
        const std::int64_t* size =
            handles::shared.type_sizes.find(handle_of(type), cache_.type_sizes);
        if (size == nullptr && miss()) [[unlikely]] {
            size = learn_size(type, cache_);
        }
        return size != nullptr ? product(count, *size) : absent;
    }

    static std::int64_t product(std::int64_t left, std::int64_t right) {
        std::int64_t result = 0;
        return left < 0 || right < 0 || __builtin_mul_overflow(left, right, &result) ? absent
                                                                                     : result;
    }

private:
    [[gnu::cold]] static const CommInfo* learn_comm(MPI_Comm comm, handles::ThreadHandles& cache);
    [[gnu::cold]] static const std::int64_t* learn_size(MPI_Datatype type,
                                                        handles::ThreadHandles& cache);

    bool miss() {
        missed_ = true;
        return may_ask_;
    }

    handles::ThreadHandles& cache_;
    bool missed_ = false;
    bool may_ask_ = false;
};

}  // namespace mpitap::backend::MPITAP_FAMILY
