#include "core/analysis/profile/profile.hpp"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>

#include "core/analysis/by_rank.hpp"
#include "core/analysis/profile/tallies.hpp"
#include "core/support/hash.hpp"
#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"
#include "core/timeline/duration.hpp"
#include "core/timeline/per_thread.hpp"
#include "core/timeline/views.hpp"

namespace mpitap::profile {
namespace {

/// Receives that one rank has open. More are requests whose end the trace does not show.
constexpr std::size_t most_open_receives = 1U << 21;

struct RankState {
    RankClock clock;
    bool selected = false;
    bool is_blocked = false;  // in a call that never returns
    tsl::robin_map<std::uint64_t, Tally*, IntegerHash> tally_of_receive{};
};

struct Enclosing {
    std::int64_t end = 0;
    Tally* tally = nullptr;
};

/// The latest call of a thread, and those that callbacks made within it.
struct CallStack {
    Enclosing outermost;
    std::vector<Enclosing> nested;
};

bool learns_its_bytes_later(const Record& posting) {
    const Kind kind = info(posting.call).kind;
    return posting.request != no_request && posting.received_bytes < 0 &&
           (kind == Kind::receive || kind == Kind::send_receive || kind == Kind::matched_receive ||
            kind == Kind::file_read);
}

}  // namespace

class Profiler::State {
public:
    State(const Job& job, const Selection& selection)
        : job_(job),
          window_(selection.window),
          is_narrowed_(selection.ranks || selection.region || window_.from_ns > 0 ||
                       window_.to_ns != never),
          tallies_(job),
          stacks_(job.ranks.size()) {
        if (selection.region) {
            region_.emplace(job, *selection.region);
        }
        ranks_.reserve(job.ranks.size());
        for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
            ranks_.push_back({RankClock(job, rank, window_, region_.has_value()),
                              selection.has_rank(rank) && job.ranks[rank].present});
        }
    }

    void feed(std::span<const Event> events) {
        for (const Event& event : events) {
            feed(event);
        }
    }

    Profile finish() {
        Profile profile;
        const std::vector<std::int64_t> calls = tallies_.sum_into(profile);
        for (std::int32_t rank = 0; rank < std::ssize(ranks_); ++rank) {
            if (ranks_[rank].selected) {
                add_rank(rank, calls[rank], profile);
            }
        }
        profile.notices = notices(profile);
        profile.is_narrowed = is_narrowed_;
        return profile;
    }

private:
    void feed(const Event& event) {
        RankState& rank = ranks_[event.rank];
        const Record& head = *event.head;
        if (!rank.selected) {
            return;
        }
        if (head.is_annotation()) {
            follow_region(event, rank.clock);
            return;
        }
        const timeline::Cost cost = timeline::cost_of(head, job_, window_);
        rank.clock.feed(head, cost.time_ns);
        const bool counts =
            info(head.call).is_mpi() && window_.overlaps(head) && !head.is(flags::outside_region);
        Tally* const tally = counts ? &tallies_.of(event.rank, head) : nullptr;
        if (counts) {
            count(rank, event, *tally, cost);
        }
        for (const Record& part : event.parts()) {
            if (part.part == Part::completed && (part.received_bytes >= 0 || part.flags != 0)) {
                add_arrival(rank, part);
            } else if (counts && part.part == Part::receive_half) {
                add_bytes(rank, part, *tally);
            } else if (counts && part.part == Part::started) {
                add_bytes(rank, part, tallies_.of(event.rank, part));
            }
        }
    }

    void follow_region(const Event& event, RankClock& clock) {
        if (!region_) {
            return;
        }
        const bool was_inside = region_->is_inside(event.rank, event.thread);
        region_->feed(event);
        const bool is_inside = region_->is_inside(event.rank, event.thread);
        if (is_inside && !was_inside) {
            clock.enter_region(event->start);
        } else if (was_inside && !is_inside) {
            clock.leave_region(event->start);
        }
    }

    void count(RankState& rank, const Event& event, Tally& tally, timeline::Cost cost) {
        const Record& head = *event.head;
        const CallInfo& call = info(head.call);
        if (head.is(flags::folded)) {
            tally.cycles.add_many(cost.calls, cost.time_ns);
        } else {
            tally.cycles.add(cost.time_ns);
            if (!call.is_probe() && !call.is_persistent() && head.failure == Failure::none) {
                add_bytes(rank, head, tally);
            }
        }
        if (!head.returned() && head.call != Call::Abort) {
            ++open_calls_;
            rank.is_blocked = true;
        }

        CallStack& stack = stacks_(event.rank, event.thread);
        if (!head.is(flags::nested)) {
            stack.outermost = {head.end, &tally};
            return;
        }
        while (!stack.nested.empty() && stack.nested.back().end <= head.start) {
            stack.nested.pop_back();
        }
        const Enclosing around = stack.nested.empty() ? stack.outermost : stack.nested.back();
        if (around.tally != nullptr && around.end >= head.end) {
            around.tally->cycles.exclusive_ns -= cost.time_ns;
        }
        if (!head.is(flags::folded)) {
            stack.nested.push_back({head.end, &tally});
        }
    }

    static void add_bytes(RankState& rank, const Record& record, Tally& tally) {
        if (record.peer != proc_null) {
            tally.sent_bytes += std::max<std::int64_t>(record.sent_bytes, 0);
            tally.received_bytes += std::max<std::int64_t>(record.received_bytes, 0);
        }
        if (learns_its_bytes_later(record)) {
            if (rank.tally_of_receive.size() == most_open_receives) {
                rank.tally_of_receive.clear();
            }
            rank.tally_of_receive.try_emplace(record.request, &tally);
        }
    }

    static void add_arrival(RankState& rank, const Record& completed) {
        const auto posting = rank.tally_of_receive.find(completed.request);
        if (posting != rank.tally_of_receive.end()) {
            posting->second->received_bytes += std::max<std::int64_t>(completed.received_bytes, 0);
            rank.tally_of_receive.erase(posting);
        }
    }

    void add_rank(std::int32_t rank, std::int64_t calls, Profile& profile) {
        const RankProfile own{rank, job_.level != Level::regions && job_.ranks[rank].selected,
                              calls, ranks_[rank].clock.finish()};
        profile.elapsed_ns = std::max(profile.elapsed_ns, own.time.elapsed_ns);
        const std::int64_t recorded_ns = own.time.outside_ns + own.time.mpi_ns;
        if (own.calls_recorded && recorded_ns > 0) {
            Efficiency& efficiency = profile.efficiency;
            efficiency.elapsed_ns = std::max(efficiency.elapsed_ns, recorded_ns);
            efficiency.outside_ns.add(rank, own.time.outside_ns);
            efficiency.mpi_ns.add(rank, own.time.mpi_ns);
            const RankInfo& life = job_.ranks[rank];
            const std::int64_t silent_ns =
                life.termination.ending == Ending::finalized || ranks_[rank].is_blocked
                    ? 0
                    : timeline::clipped(job_.duration_ns, window_) -
                          timeline::clipped(life.last_ns, window_);
            efficiency.unseen_ns.add(rank, own.time.paused_ns + own.time.lost_ns + silent_ns);
        }
        profile.ranks.push_back(own);
    }

    [[nodiscard]] std::vector<std::string> notices(const Profile& profile) const {
        std::vector<std::string> sentences;
        if (job_.level == Level::regions) {
            sentences.emplace_back(
                "MPITAP_LEVEL=regions left out the MPI calls, so the time in them is not known; "
                "'mpitap regions' shows what was recorded.");
        }
        RankList threaded;
        RankList paused;
        for (const RankProfile& rank : profile.ranks) {
            if (rank.calls_recorded && job_.ranks[rank.rank].threads > 1) {
                threaded.push_back(rank.rank);
            }
            if (rank.calls_recorded && rank.time.paused_ns > 0) {
                paused.push_back(rank.rank);
            }
        }
        if (!threaded.empty()) {
            sentences.push_back(fmt::format(
                "Several threads were recorded on {}. A rank is in MPI while any of its threads "
                "is, so the times of calls can add up to more.",
                describe_ranks(threaded)));
        }
        if (!paused.empty()) {
            sentences.push_back(
                fmt::format("Tracing was paused for a time on {}. That time is left out of the "
                            "efficiency figures.",
                            describe_ranks(paused)));
        }
        if (open_calls_ > 0) {
            sentences.push_back(fmt::format("{} never returned, and {} up to the job's end.",
                                            counted(open_calls_, "call"),
                                            open_calls_ == 1 ? "counts" : "count"));
        }
        return sentences;
    }

    const Job& job_;
    Window window_;
    bool is_narrowed_;
    std::optional<timeline::RegionFilter> region_;
    Tallies tallies_;
    std::vector<RankState> ranks_;
    timeline::PerThread<CallStack> stacks_;
    std::int64_t open_calls_ = 0;
};

Profiler::Profiler(const Job& job, const Selection& selection)
    : state_(std::make_unique<State>(job, selection)) {}

Profiler::~Profiler() = default;

void Profiler::on_batch(std::span<const Event> events) { state_->feed(events); }

void Profiler::finish(const matching::MatchCounts& counts) {
    profile_ = state_->finish();
    for (std::string& notice : counts.notices()) {
        profile_.notices.push_back(std::move(notice));
    }
    state_.reset();
}

Profile profile_of(const Trace& trace, const Selection& selection) {
    Profiler profiler(trace.job(), selection);
    analysis::read_by_rank(trace, {0, selection.window.to_ns},
                           [&](std::span<const Event> events) { profiler.on_batch(events); });
    profiler.finish({});
    return profiler.profile();
}

}  // namespace mpitap::profile
