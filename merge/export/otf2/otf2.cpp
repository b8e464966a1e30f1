// From calls and operations to OTF2's records, in the order that Score-P gives them.
#include <otf2/OTF2_Events.h>

#include <algorithm>
#include <optional>

#include "merge/export/exports.hpp"
#include "merge/export/otf2/archive.hpp"

namespace mpitap::exports::otf2 {
namespace {

/// None for the neighbourhood collectives and the creation of objects.
std::optional<OTF2_CollectiveOp> collective_op(const CallInfo& call) {
    const bool varies = call.has(roles::send_counts) || call.has(roles::receive_counts);
    switch (call.kind) {
        case Kind::barrier:
            return OTF2_COLLECTIVE_OP_BARRIER;
        case Kind::broadcast:
            return OTF2_COLLECTIVE_OP_BCAST;
        case Kind::scatter:
            return varies ? OTF2_COLLECTIVE_OP_SCATTERV : OTF2_COLLECTIVE_OP_SCATTER;
        case Kind::gather:
            return varies ? OTF2_COLLECTIVE_OP_GATHERV : OTF2_COLLECTIVE_OP_GATHER;
        case Kind::reduce:
            return OTF2_COLLECTIVE_OP_REDUCE;
        case Kind::all_gather:
            return varies ? OTF2_COLLECTIVE_OP_ALLGATHERV : OTF2_COLLECTIVE_OP_ALLGATHER;
        case Kind::all_to_all:
            return call.has(roles::send_types) ? OTF2_COLLECTIVE_OP_ALLTOALLW
                   : varies                    ? OTF2_COLLECTIVE_OP_ALLTOALLV
                                               : OTF2_COLLECTIVE_OP_ALLTOALL;
        case Kind::all_reduce:
            return OTF2_COLLECTIVE_OP_ALLREDUCE;
        case Kind::reduce_scatter:
            return varies ? OTF2_COLLECTIVE_OP_REDUCE_SCATTER
                          : OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK;
        case Kind::scan:
            return OTF2_COLLECTIVE_OP_SCAN;
        case Kind::exclusive_scan:
            return OTF2_COLLECTIVE_OP_EXSCAN;
        default:
            return std::nullopt;
    }
}

std::uint64_t known(std::int64_t bytes) { return std::max<std::int64_t>(0, bytes); }

/// The two halves of an Isendrecv share our request number.
std::uint64_t request_id(const Operation& operation) {
    const bool second_half =
        operation.side == Side::receive && info(operation.call).kind == Kind::send_receive;
    return operation.request | std::uint64_t{second_half} << 62U;
}

bool is_within_job(const Comm& comm) {
    const auto within = [](const RankList& ranks) {
        return std::all_of(ranks.ranges().begin(), ranks.ranges().end(), [](const auto& range) {
            return range.first >= 0 && range.first + range.stride * (range.count - 1) >= 0;
        });
    };
    return comm.kind == CommKind::communicator && within(comm.members) && within(comm.remote);
}

class Export final : public TrackLayout {
public:
    Export(const Trace& trace, const Selection& selection, const std::string& scratch)
        : TrackLayout(trace, selection),
          spool_(scratch, job().ranks.size()),
          contents_{{},
                    Numbering(call_count + job().names.size()),
                    Numbering(job().names.size()),
                    Numbering(job().comms.size())} {
        contents_.comms(world_comm);
        for (const Comm& comm : job().comms) {
            usable_.push_back(is_within_job(comm));
        }
    }

    [[nodiscard]] bool needs_links() const override { return false; }

    void write(const std::string& folder) {
        lay_out();
        write_archive(folder, job(), contents_, spool_);
    }

private:
    void add_track(const Track& track) override { contents_.tracks.push_back(track); }

    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override {
        spool_.add(track.id, {What::enter, time, contents_.regions(call_count + name)});
    }

    void leave_region(const Track& track, std::int64_t time, std::int32_t name) override {
        spool_.add(track.id, {What::leave, time, contents_.regions(call_count + name)});
    }

    void add_call(const Track& track, const timeline::Step& step) override {
        const std::int64_t end = step.call.end;
        const Record& head = *step.event.head;
        if (head.call == Call::pause || head.call == Call::resume) {
            spool_.add(track.id, {What::measurement, head.start, head.call == Call::resume});
            return;
        }
        if (head.is_annotation()) {
            if (head.tag >= 0) {
                spool_.add(track.id, {What::metric, head.start, contents_.metrics(head.tag),
                                      static_cast<std::uint64_t>(head.sent_bytes)});
            }
            return;
        }
        const std::uint32_t region = contents_.regions(static_cast<std::size_t>(head.call));
        spool_.add(track.id, {head.site == no_site ? What::enter : What::enter_at_site, head.start,
                              region, head.site});
        for (const Operation* operation : step.posted) {
            if (const std::optional<Entry> entry = opening(*operation)) {
                spool_.add(track.id, *entry);
            }
        }
        for (const Operation* operation :
             head.returned() ? step.completed : timeline::Operations()) {
            if (const std::optional<Entry> entry = closing(*operation, end)) {
                spool_.add(track.id, *entry);
            }
        }
        spool_.add(track.id, {What::leave, end, region});
    }

    [[nodiscard]] bool is_usable(const Operation& operation) const {
        return operation.comm != no_comm && usable_[operation.comm];
    }

    std::optional<Entry> opening(const Operation& operation) {
        const timeline::CallSpan& posting = operation.posting;
        const bool blocks = operation.request == no_request;
        if (!is_usable(operation)) {
            return std::nullopt;
        }
        if (operation.side == Side::send) {
            return message(blocks ? What::send : What::isend, operation, posting.start);
        }
        if (operation.side == Side::receive && !blocks) {
            return Entry{What::irecv_request, posting.start, 0, request_id(operation)};
        }
        if (operation.side == Side::collective && collective_op(info(operation.call)) &&
            posting.returned) {
            return Entry{blocks ? What::collective_begin : What::collective_request, posting.start,
                         0, request_id(operation)};
        }
        return std::nullopt;
    }

    std::optional<Entry> closing(const Operation& operation, std::int64_t time) {
        const bool was_opened = scope().has_posting(operation) && opening(operation);
        const bool was_requested = was_opened && operation.request != no_request;
        if (operation.closing == matching::Closing::cancelled) {
            return was_requested
                       ? std::optional(Entry{What::cancelled, time, 0, request_id(operation)})
                       : std::nullopt;
        }
        if (operation.side == Side::send && was_requested) {
            return Entry{What::isend_complete, time, 0, request_id(operation)};
        }
        if (operation.side == Side::receive && operation.is_completed() && is_usable(operation)) {
            return message(was_requested ? What::irecv : What::receive, operation, time);
        }
        if (operation.side == Side::collective && was_opened) {
            return Entry{was_requested ? What::collective_complete : What::collective_end,
                         time,
                         contents_.comms(operation.comm),
                         request_id(operation),
                         root_of(operation),
                         *collective_op(info(operation.call)),
                         known(operation.sent_bytes),
                         known(operation.received_bytes)};
        }
        return std::nullopt;
    }

    std::optional<Entry> message(What what, const Operation& operation, std::int64_t time) {
        const std::int32_t peer = position_of_peer(operation);
        if (peer < 0 || operation.tag < 0) {
            return std::nullopt;
        }
        return Entry{what,
                     time,
                     contents_.comms(operation.comm),
                     request_id(operation),
                     static_cast<std::uint32_t>(peer),
                     static_cast<std::uint32_t>(operation.tag),
                     known(operation.bytes()),
                     known(operation.bytes())};
    }

    /// In whichever group of the communicator holds it.
    [[nodiscard]] std::int32_t position_of_peer(const Operation& operation) const {
        const Comm& comm = job().comms[operation.comm];
        return std::max(comm.members.position_of(operation.peer),
                        comm.remote.position_of(operation.peer));
    }

    [[nodiscard]] std::uint32_t root_of(const Operation& operation) const {
        if (!job().comms[operation.comm].remote.empty() && operation.peer == operation.rank) {
            return OTF2_COLLECTIVE_ROOT_SELF;
        }
        if (operation.peer == proc_null) {
            return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
        }
        const std::int32_t position = position_of_peer(operation);
        return position < 0 ? std::uint32_t{OTF2_COLLECTIVE_ROOT_NONE} : position;
    }

    Spool spool_;
    Contents contents_;
    std::vector<bool> usable_;  // by communicator: OTF2 cannot name the processes of another job
};

}  // namespace
}  // namespace mpitap::exports::otf2

mpitap::exports::Notices mpitap::exports::export_otf2(const Trace& trace,
                                                      const Selection& selection,
                                                      const std::string& folder,
                                                      const std::string& scratch) {
    otf2::Export(trace, selection, scratch).write(folder);
    return {};
}
