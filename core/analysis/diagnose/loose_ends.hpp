// What one rank's operations leave unfinished or unmatched, in forms small enough to keep.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "core/index/open_state.hpp"
#include "core/model/job.hpp"

namespace mpitap::diagnose {

using matching::Match;
using matching::Side;

/// One whose end the trace does not show. The fields are those of index::Operation.
struct OpenOperation {
    std::int64_t start_ns = 0;  // of its posting
    std::uint64_t request = no_request;
    std::uint64_t ordinal = 0;
    std::int64_t bytes = absent;
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::int32_t peer = absent;
    std::int32_t tag = absent;
    std::uint32_t comm = no_comm;
    std::uint32_t site = no_site;
    Call call = Call::flush;
    Side side = Side::local;
    Match match = Match::needless;
    bool receives_data = false;

    /// Whether it can end without anything more from another rank.
    [[nodiscard]] bool is_met() const;
    /// Whether it is a receive that no message fits, whatever the other receives take.
    [[nodiscard]] bool is_starved() const {
        return side == Side::receive && match == Match::unmatched && peer != any && tag != any;
    }
};

struct OpenRequest {
    std::uint64_t request = no_request;
    std::uint32_t site = no_site;
    Call call = Call::flush;
    bool is_partly_met = false;  // an Isendrecv has two operations
    bool is_listed = false;      // it was posted by the window's end, and after any lost events
};

/// A channel, or what a receive or probe asks for; then `sender` and `tag` may be `any`.
struct ChannelPattern {
    std::int32_t receiver = 0;
    std::uint32_t comm = no_comm;
    std::int32_t sender = any;
    std::int32_t tag = any;

    static ChannelPattern of(const OpenOperation& op) {
        return op.side == Side::send ? ChannelPattern{op.peer, op.comm, op.rank, op.tag}
                                     : ChannelPattern{op.rank, op.comm, op.peer, op.tag};
    }

    bool operator<(const ChannelPattern& other) const {
        return std::tie(receiver, comm, sender, tag) <
               std::tie(other.receiver, other.comm, other.sender, other.tag);
    }
};

struct Unreceived {
    std::int64_t count = 0;  // sends, less receives
    // Of the latest send.
    std::int64_t start_ns = -1;
    std::int64_t bytes = absent;
    std::uint32_t site = no_site;
    Call call = Call::flush;

    void merge(const Unreceived& other);
};

using Channels = std::map<ChannelPattern, Unreceived>;

/// What the members of one collective have in common.
struct CollectiveId {
    std::uint32_t comm = no_comm;
    std::uint64_t ordinal = 0;
    std::int32_t tag = absent;  // tells persistent ones apart

    static CollectiveId of(const OpenOperation& op) {
        return {op.comm, op.ordinal, info(op.call).is_persistent() ? op.tag : absent};
    }

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const CollectiveId&) const = default;
};

/// One rank's part in a collective that not all members entered alike.
struct Member {
    CollectiveId collective;
    std::int64_t start_ns = 0;
    std::int32_t rank = 0;
    std::int32_t root = absent;
    std::uint32_t site = no_site;
    Call call = Call::flush;
    Match match = Match::unmatched;
    bool is_any_open = false;  // of all the members
};

struct LooseEnds {
    /// Those of blocking calls, and those of requests that bear on who waits for whom.
    std::vector<OpenOperation> operations;
    std::vector<OpenRequest> requests;
    /// By site and call, the listed requests that are too many to keep and that no call names.
    std::map<std::pair<std::uint32_t, Call>, std::int64_t> leaked;
    // Its sends, and its receives that have ended, that have no partner for these reasons.
    Channels unmatched;
    Channels ambiguous;
    bool took_unknown_message = false;
    std::vector<Member> members;

    /// Each operation once, where it ends or else where the timeline gives it up.
    void add(const index::Operation& op, const Job& job, Window window) {
        if (op.closing == matching::Closing::open || op.is(matching::Link::loose_end))
            [[unlikely]] {
            keep(op, job, window);
        }
    }

    auto fields() {
        return std::tie(operations, requests, leaked, unmatched, ambiguous, took_unknown_message,
                        members);
    }

private:
    void keep(const index::Operation& op, const Job& job, Window window);
    void count_message(const OpenOperation& op, bool has_ended);
    void add_request(const OpenOperation& op, bool is_leaked, bool is_listed);

    std::uint64_t latest_request_ = no_request;
};

}  // namespace mpitap::diagnose
