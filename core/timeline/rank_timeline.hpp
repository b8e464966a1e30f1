// The one place where a rank's events become calls, computation, pauses, regions and operations.
// The merge runs it to find each chunk's open state, and every reader runs it from that state.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "core/index/nesting.hpp"
#include "core/index/open_state.hpp"
#include "core/matching/request_table.hpp"

namespace mpitap::timeline {

using index::Awaited;
using index::CallSpan;
using index::CarriedCall;
using index::CodePoint;
using index::no_region;
using index::Operation;
using index::RankState;
using index::RegionId;
using index::ThreadState;
using index::TimedCall;
using matching::Closing;
using matching::Match;
using matching::Side;

using Operations = std::span<const Operation* const>;

/// A call that never returned lasts to the job's end, unless it ended its process.
inline std::int64_t end_of(const Record& head, const Job& job) {
    if (head.returned()) [[likely]] {
        return head.end;
    }
    return head.call == Call::Abort ? head.start : std::max(head.start, job.duration_ns);
}

/// Whether the event divides its thread's time: it is no callback's, counter or parameter.
inline bool divides_time(const Record& head) {
    return !head.is(flags::nested) && head.call != Call::counter && head.call != Call::parameter;
}

/// Whether events of the rank were lost between these times.
inline bool has_gap(const RankInfo& rank, std::int64_t from_ns, std::int64_t to_ns) {
    return std::any_of(rank.gaps.begin(), rank.gaps.end(),
                       [&](const Gap& gap) { return gap.from_ns < to_ns && gap.to_ns > from_ns; });
}

/// The time between two calls of a thread.
struct Between {
    enum class State : std::uint8_t { computing, paused, lost };

    std::int64_t from_ns = 0;  // 0 before the thread's first call
    std::int64_t to_ns = 0;
    RegionId region = no_region;
    State state = State::computing;
};

/// An event on its thread's timeline, with what it did to operations.
struct Step {
    Event event;
    TimedCall call;
    bool selected = true;  // set by the reader
    /// If so, `before` is set, and its thread has it as its latest call.
    bool divides_time = false;
    Between before;
    const ThreadState* thread = nullptr;  // as the event left it
    /// A blocking call both posts and completes.
    Operations posted;
    Operations completed;  // or cancelled, or freed; or it is blocked on them for good
    Operations polled;     // in vain
};

/// One stay of a thread in a region.
struct RegionInstance {
    const ThreadState& thread;
    const index::OpenRegion& open;  // still the innermost of `thread`
    std::int64_t end_ns = 0;
    bool ended = true;  // else its end was not seen, and `end_ns` is inferred
    index::Clocks at_end;
    std::int64_t time_ns = 0;  // without pauses and flushes
    std::int64_t mpi_ns = 0;
};

/// What the timeline tells besides steps.
struct Endings {
    std::function<void(const RegionInstance&)> region = [](const RegionInstance&) {};
    /// A request whose end the trace does not show.
    std::function<void(const Operation&)> request = [](const Operation&) {};
};

class RankTimeline {
public:
    RankTimeline(const Job& job, const index::RegionNodes& regions, Endings endings)
        : job_(job), regions_(regions), endings_(std::move(endings)) {}

    /// Uses up the state.
    void begin(std::int32_t rank, Window slice, RankState& state);

    // The events that follow take their links and changes from these, or else default ones.
    void supply(std::span<const matching::Link> links, std::size_t taken = 0) {
        links_ = links;
        links_taken_ = taken;
    }
    void supply(std::span<const index::RegionChange> changes) { changes_ = changes; }
    [[nodiscard]] std::size_t links_taken() const { return links_taken_; }

    /// In order of start. Valid until the next.
    Step& feed(const Event& event);

    /// After the slice's last event. In the last slice, it ends all that is open.
    void end();

    /// For the merge, after end(): goes on to the next slice, and gives the state at its start.
    /// `goes_on` tells whether a thread has more events.
    void advance(Window slice, const std::function<bool(std::uint32_t)>& goes_on, RankState& state);

    /// Marks an operation that the last step posted.
    static void mark_leaked(const Operation& op) {
        const_cast<Operation&>(op).link_flags |= matching::Link::leaked;
    }

    [[nodiscard]] std::int32_t rank() const { return rank_; }
    /// The events that start from `from_ns` and before `to_ns`.
    [[nodiscard]] Window slice() const { return slice_; }
    /// Without its requests. Its calls are those that began before the slice.
    [[nodiscard]] const RankState& state() const { return state_; }
    /// In no order.
    template <typename Visit>
    void each_request(const Visit& visit) const {
        requests_.for_each([&](std::uint64_t, const Request& request) {
            visit(*request.first);
            if (request.second != nullptr) {
                visit(*request.second);
            }
        });
    }

    /// From the thread's latest call until a time before its next.
    [[nodiscard]] Between since_last(const ThreadState& thread, std::int64_t until_ns) const {
        Between between{thread.busy_until_ns, std::max(until_ns, thread.busy_until_ns),
                        thread.region()};
        if (state_.is_paused() || (thread.has_called && thread.pause_edges != state_.pause_edges))
            [[unlikely]] {
            between.state = Between::State::paused;
        } else if (has_gaps_ && has_gap(job_.ranks[rank_], between.from_ns, between.to_ns))
            [[unlikely]] {
            between.state = Between::State::lost;
        }
        return between;
    }

    /// Until when something that the rank left open counts.
    [[nodiscard]] std::int64_t last_sign_of(const ThreadState& thread) const {
        return std::max(job_.ranks[rank_].last_ns, thread.busy_until_ns);
    }

private:
    struct Request {
        Operation* first = nullptr;
        Operation* second = nullptr;  // of an Isendrecv
    };

    template <bool plain>
    Step& follow(const Event& event, ThreadState& thread);
    Step& feed_rare(const Event& event, ThreadState& thread);
    ThreadState& thread_of(std::uint32_t number);
    ThreadState& add_thread(std::uint32_t number);
    void follow_tracer(const Event& event, ThreadState& thread);
    void follow_lifetime(const Record& head);
    void change_regions(ThreadState& thread);
    void close_region(ThreadState& thread, std::int64_t end_ns, bool ended);
    void describe(Operation& op, const Record& record, Call call, Side side);
    void post(const Event& event, const ThreadState& thread);
    void post_requests(const Event& event, std::int64_t outside_ns);
    void start_requests(const Event& event, std::int64_t outside_ns);
    Operation& make_request(std::int64_t outside_ns);
    void open(Request request);
    void share_posting();
    void follow_requests(const Event& event, std::int64_t outside_ns);
    void close(Operation& op, const Record& part, Closing closing, std::int64_t outside_ns);
    void note_polls();
    void abandon(Request request, Closing closing);

    const Job& job_;
    const index::RegionNodes& regions_;
    Endings endings_;

    std::int32_t rank_ = 0;
    Window slice_;
    bool has_gaps_ = false;
    std::int64_t plain_until_ns_ = 0;  // no event that ends later is plain; see follow()
    RankState state_;
    std::vector<CarriedCall> reaching_on_;  // past the slice's end
    matching::RequestTable<Request> requests_;
    std::deque<Operation> memory_;
    std::vector<Operation*> free_;

    std::span<const matching::Link> links_;
    std::size_t links_taken_ = 0;
    std::span<const index::RegionChange> changes_;

    // Of the event at hand.
    Step step_;
    std::array<Operation, 2> blocking_;
    std::array<const Operation*, 2> blocking_view_{&blocking_[0], &blocking_[1]};
    std::vector<Operation*> posted_;
    std::vector<Operation*> completed_;
    std::vector<Operation*> polled_;
};

}  // namespace mpitap::timeline
