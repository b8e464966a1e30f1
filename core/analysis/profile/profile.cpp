#include "core/analysis/profile/profile.hpp"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/analysis/job_state.hpp"
#include "core/analysis/per_thread.hpp"
#include "core/analysis/profile/duration.hpp"
#include "core/analysis/regions/views.hpp"
#include "core/support/hash.hpp"
#include "core/support/units.hpp"

namespace mpitap {
namespace {

constexpr std::uint32_t no_tally = ~0U;
/// Receives that one rank has open. More are requests whose end the trace does not show.
constexpr std::size_t most_open_receives = 1U << 21;

/// One call at one site on one rank.
struct Tally {
    Cycles cycles;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;

    void merge(const Tally& other) {
        cycles.merge(other.cycles);
        sent_bytes += other.sent_bytes;
        received_bytes += other.received_bytes;
    }
};

struct RankState {
    RankClock clock;
    bool selected = false;
    std::vector<std::uint32_t> tally_of_slot{};
    std::vector<Tally> tallies{};
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> tally_of_receive{};
};

struct Enclosing {
    std::int64_t end = 0;
    std::uint32_t tally = no_tally;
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

void add_to(CallProfile& profile, std::int32_t rank, const Tally& tally) {
    profile.statistics.add(rank, tally.cycles);
    profile.sent_bytes += tally.sent_bytes;
    profile.received_bytes += tally.received_bytes;
}

void sort_by_cost(std::vector<CallProfile>& profiles) {
    const auto order = [](const CallProfile& profile) {
        return std::tuple(profile.is_start_or_end(), -profile.statistics.exclusive_ns.total(),
                          profile.call, profile.site);
    };
    std::sort(profiles.begin(), profiles.end(),
              [&](const CallProfile& a, const CallProfile& b) { return order(a) < order(b); });
}

}  // namespace

class Profiler::State {
public:
    State(const Job& job, const Selection& selection)
        : job_(job),
          window_(selection.window),
          groups_(site_groups(job)),
          latest_slots_(job.sites.size()),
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
        const Cost cost = cost_of(head, job_, window_);
        rank.clock.feed(head, cost.time_ns);
        const bool counts =
            info(head.call).is_mpi() && window_.overlaps(head) && !head.is(flags::outside_region);
        std::uint32_t tally = no_tally;
        if (counts) {
            tally = tally_of(rank, head);
            count(rank, event, tally, cost);
        }
        for (const Record& part : event.parts()) {
            follow_part(rank, part, tally);
        }
    }

    Profile finish() {
        Profile profile;
        profile.sites = slots_;
        std::map<Call, CallProfile> calls;
        for (std::int32_t rank = 0; rank < std::ssize(ranks_); ++rank) {
            if (ranks_[rank].selected) {
                add_rank(rank, profile, calls);
            }
        }
        for (const auto& [call, by_call] : calls) {
            profile.calls.push_back(by_call);
        }
        sort_by_cost(profile.calls);
        sort_by_cost(profile.sites);
        profile.notices = notices(profile);
        return profile;
    }

private:
    struct LatestSlot {
        Call call = Call::end;
        std::uint32_t slot = 0;
    };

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

    /// Numbers the pairs of call and site. Nearly every site makes only one call.
    std::uint32_t slot_of(const Record& record) {
        LatestSlot& latest = latest_slots_[record.site];
        if (latest.call != record.call) {
            const std::uint32_t site = groups_[record.site];
            const auto key = std::uint64_t{site} << 16U | static_cast<std::uint16_t>(record.call);
            const auto [place, is_new] = slot_of_key_.try_emplace(key, slots_.size());
            if (is_new) {
                slots_.push_back({record.call, site, {}});
            }
            latest = {record.call, place->second};
        }
        return latest.slot;
    }

    std::uint32_t tally_of(RankState& rank, const Record& record) {
        const std::uint32_t slot = slot_of(record);
        if (slot >= rank.tally_of_slot.size()) {
            rank.tally_of_slot.resize(slot + 1, no_tally);
        }
        if (rank.tally_of_slot[slot] == no_tally) {
            rank.tally_of_slot[slot] = rank.tallies.size();
            rank.tallies.emplace_back();
        }
        return rank.tally_of_slot[slot];
    }

    void count(RankState& rank, const Event& event, std::uint32_t tally, Cost cost) {
        const Record& head = *event.head;
        const CallInfo& call = info(head.call);
        if (head.is(flags::folded)) {
            rank.tallies[tally].cycles.add_many(cost.calls, cost.time_ns);
        } else {
            rank.tallies[tally].cycles.add(cost.time_ns);
            if (!call.is_probe() && !call.is_persistent() && head.failure == Failure::none) {
                add_bytes(rank, head, tally);
            }
        }
        open_calls_ += head.returned() || head.call == Call::Abort ? 0 : 1;

        CallStack& stack = stacks_(event.rank, event.thread);
        if (!head.is(flags::nested)) {
            stack.outermost = {head.end, tally};
            return;
        }
        while (!stack.nested.empty() && stack.nested.back().end <= head.start) {
            stack.nested.pop_back();
        }
        const Enclosing around = stack.nested.empty() ? stack.outermost : stack.nested.back();
        if (around.tally != no_tally && around.end >= head.end) {
            rank.tallies[around.tally].cycles.exclusive_ns -= cost.time_ns;
        }
        if (!head.is(flags::folded)) {
            stack.nested.push_back({head.end, tally});
        }
    }

    static void add_bytes(RankState& rank, const Record& record, std::uint32_t tally) {
        if (record.peer != proc_null) {
            rank.tallies[tally].sent_bytes += std::max<std::int64_t>(record.sent_bytes, 0);
            rank.tallies[tally].received_bytes += std::max<std::int64_t>(record.received_bytes, 0);
        }
        if (learns_its_bytes_later(record)) {
            if (rank.tally_of_receive.size() == most_open_receives) {
                rank.tally_of_receive.clear();
            }
            rank.tally_of_receive.try_emplace(record.request, tally);
        }
    }

    /// `tally` is that of the part's event, if the event counts.
    void follow_part(RankState& rank, const Record& part, std::uint32_t tally) {
        if (part.part == Part::completed && (part.received_bytes >= 0 || part.flags != 0)) {
            const auto posting = rank.tally_of_receive.find(part.request);
            if (posting != rank.tally_of_receive.end()) {
                rank.tallies[posting->second].received_bytes +=
                    std::max<std::int64_t>(part.received_bytes, 0);
                rank.tally_of_receive.erase(posting);
            }
        } else if (tally != no_tally && part.part == Part::receive_half) {
            add_bytes(rank, part, tally);
        } else if (tally != no_tally && part.part == Part::started) {
            add_bytes(rank, part, tally_of(rank, part));
        }
    }

    void add_rank(std::int32_t rank, Profile& profile, std::map<Call, CallProfile>& calls) {
        RankState& state = ranks_[rank];
        RankProfile own{.rank = rank,
                        .calls_recorded = job_.level != Level::regions && job_.ranks[rank].selected,
                        .time = state.clock.finish()};
        std::map<Call, Tally> by_call;
        for (std::size_t slot = 0; slot < state.tally_of_slot.size(); ++slot) {
            if (state.tally_of_slot[slot] != no_tally) {
                const Tally& tally = state.tallies[state.tally_of_slot[slot]];
                add_to(profile.sites[slot], rank, tally);
                by_call[slots_[slot].call].merge(tally);
                own.calls += tally.cycles.count;
            }
        }
        for (const auto& [call, tally] : by_call) {
            calls[call].call = call;
            add_to(calls[call], rank, tally);
        }
        profile.elapsed_ns = std::max(profile.elapsed_ns, own.time.elapsed_ns);
        const std::int64_t recorded_ns = own.time.outside_ns + own.time.mpi_ns;
        if (own.calls_recorded && recorded_ns > 0) {
            Efficiency& efficiency = profile.efficiency;
            efficiency.elapsed_ns = std::max(efficiency.elapsed_ns, recorded_ns);
            efficiency.outside_ns.add(rank, own.time.outside_ns);
            efficiency.mpi_ns.add(rank, own.time.mpi_ns);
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
            sentences.push_back(
                fmt::format("{} never returned, and {} up to the job's last sign of life.",
                            counted(open_calls_, "call"), open_calls_ == 1 ? "counts" : "count"));
        }
        return sentences;
    }

    const Job& job_;
    Window window_;
    std::optional<RegionFilter> region_;
    std::vector<std::uint32_t> groups_;
    std::vector<LatestSlot> latest_slots_;  // by site
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> slot_of_key_;
    std::vector<CallProfile> slots_;
    std::vector<RankState> ranks_;
    PerThread<CallStack> stacks_;
    std::int64_t open_calls_ = 0;
};

Profiler::Profiler(const Job& job, const Selection& selection)
    : state_(std::make_unique<State>(job, selection)) {}

Profiler::~Profiler() = default;

void Profiler::on_batch(std::span<const Event> events) {
    for (const Event& event : events) {
        state_->feed(event);
    }
}

void Profiler::finish(const MatchCounts& /*counts*/) {
    profile_ = state_->finish();
    state_.reset();
}

Profile profile_of(const Trace& trace, const Selection& selection) {
    Profiler profiler(trace.job(), selection);
    trace.read({0, selection.window.to_ns},
               [&](std::span<const Event> events) { profiler.on_batch(events); });
    profiler.finish({});
    return profiler.profile();
}

}  // namespace mpitap
