#pragma once

#include "interpose/backend/arguments.hpp"
#include "interpose/backend/queries.hpp"
#include "interpose/recorder/open_requests.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

using buffer::SpinLock;
using handles::Delivery;
using handles::Posting;
using handles::Request;
using handles::RequestTable;
using recorder::CallScope;
using recorder::shielded;

namespace role = roles;

/// What is recorded of one call. Each kind of call overrides some of these steps, which
/// wrapper.hpp takes in this order.
template <typename Arguments>
class Operation {
public:
    static constexpr CallInfo call = Arguments::call;
    static constexpr bool is_poll = call.has(role::flag);

    Operation(CallScope& scope, Arguments& arguments)
        : scope_(scope), arguments_(arguments), lookup_(scope.thread().handles) {}

    /// May change the arguments. A receive's status is wanted even if the program ignores it.
    MPITAP_HOT void set_up() {
        if constexpr (call.has(role::status)) {
            if (get<role::status>(arguments_) == MPI_STATUS_IGNORE) {
                get<role::status>(arguments_) = &own_status_;
            }
        }
    }

    [[nodiscard]] std::size_t parts() const { return 0; }

    /// Fills in what is known before the call. It is repeated afterwards if a lookup missed.
    MPITAP_HOT void describe(Record& head) {
        head.comm = id_of(object());
        if constexpr (call.has(role::peer)) {
            head.peer = peer_of(get<role::peer>(arguments_));
        }
        if constexpr (call.has(role::op)) {
            head.op = op_of(get<role::op>(arguments_));
        }
    }

    /// Fills in the rest, whether or not the call succeeded.
    MPITAP_HOT void complete(Record& /*head*/, int /*result*/) {}
    /// For a call that makes a request.
    [[nodiscard]] MPITAP_HOT Posting posting(const Record& head) const {
        return {.comm = head.comm};
    }

    // For polls.
    std::string_view poll_key() {
        return bytes_of(get < call.has(role::window) ? role::window : role::request > (arguments_));
    }
    bool found_nothing() { return *get<role::flag>(arguments_) == 0; }
    /// Before describe(), if that comes only after the call.
    void recall(std::string_view /*key*/) {}

    Lookup& lookup() { return lookup_; }

protected:
    /// The communicator, window or file that the call is made on.
    MPITAP_HOT const CommInfo* object() {
        if constexpr (call.has(role::comm)) {
            return lookup_.find(get<role::comm>(arguments_));
        } else if constexpr (call.has(role::window)) {
            return lookup_.find(CommKind::window, handle_of(get<role::window>(arguments_)));
        } else if constexpr (call.has(role::file)) {
            return lookup_.find(CommKind::file, handle_of(get<role::file>(arguments_)));
        } else {
            return nullptr;
        }
    }

    static std::uint32_t id_of(const CommInfo* place) {
        return place != nullptr ? place->id : no_comm;
    }

    CallScope& scope_;
    Arguments& arguments_;
    Lookup lookup_;

private:
    MPI_Status own_status_;
};

// Opens a class derived from Operation, whose members a template does not see by itself.
#define MPITAP_OPERATION               \
protected:                             \
    using Base = Operation<Arguments>; \
    using Base::arguments_;            \
    using Base::scope_;                \
    using Base::lookup_;               \
                                       \
public:                                \
    using Base::Base;                  \
    using Base::call

/// A receive that was cut short has still taken its message, and has a status.
inline bool took_message(int result) {
    return result == MPI_SUCCESS || class_of(result) == MPI_ERR_TRUNCATE;
}

}  // namespace mpitap::backend::MPITAP_FAMILY
