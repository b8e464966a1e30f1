#include "core/analysis/traffic/steps.hpp"

#include <algorithm>
#include <map>

namespace mpitap::traffic {
namespace {

/// A barrier that is made only once is enough, and so are two other such collectives.
constexpr int signs_for_setup = 2;

/// Follows the thread of one rank's loop, and replaces the survey's times wherever it is shown.
class LoopFollower {
public:
    LoopFollower(const Job& job, const timeline::Scope& scope, const Survey& survey,
                 std::int32_t rank)
        : window_(scope.window()),
          sites_(survey.sites),
          loop_(survey.ranks[rank].loop),
          surveyed_(job, scope),
          exact_(job, scope, survey.sites, loop_.middle_ns()),
          result_{survey.ranks[rank].of_loop_thread, rank, loop_.steps} {}

    /// Whether the loop may begin or end there, or has ended.
    [[nodiscard]] bool needs(Window slice) const {
        return !is_past_first_step() || slice.to_ns > loop_.last_ns;
    }

    void begin(const timeline::RankTimeline& rank) {
        surveyed_.forget_requests();
        exact_.forget_requests();
        rank.each_request([&](const timeline::Operation& op) { count(op, 1); });
    }

    void count(const timeline::Operation& op, std::int64_t change) {
        if (op.posting.thread == loop_.thread) {
            surveyed_.count(op, change);
            exact_.count(op, change);
        }
    }

    void feed(const timeline::Step& step) {
        if (step.divides_time && step.call.thread == loop_.thread) {
            surveyed_.add_outside(step.before);
            exact_.add_outside(step.before);
            if (step.selected && info(step.call.call).is_mpi()) {
                follow(step);
                surveyed_.add_call(step);
                exact_.add_call(step);
            }
        }
        if (step.call.start <= window_.to_ns) {
            for (const timeline::Operation* op : step.posted) {
                count(*op, 1);
            }
            for (const timeline::Operation* op : step.completed) {
                count(*op, -1);
            }
        }
    }

    void end(const timeline::RankTimeline& rank, std::span<const index::NextCall> next_calls) {
        for (const index::NextCall& next : next_calls) {
            if (next.thread == loop_.thread && rank.slice().to_ns > window_.to_ns) {
                surveyed_.add_rest(rank, next);
                exact_.add_rest(rank, next);
            }
        }
    }

    RankSteps finish() {
        leave_loop();
        result_.add(surveyed_.times, -1);
        return std::move(result_);
    }

private:
    enum class Phase : std::uint8_t { before_loop, in_loop, after_loop };

    [[nodiscard]] bool is_past_first_step() const { return marker_sends_ > loop_.sends_per_step; }

    void leave_loop() {
        if (std::exchange(phase_, Phase::after_loop) == Phase::in_loop) {
            result_.add(exact_.times);
        }
    }

    /// The loop runs from the first exchange after the set-up to the first call that is new.
    void follow(const timeline::Step& step) {
        const CallInfo& call = info(step.call.call);
        const Span& called = sites_[step.call.site].called;
        if (step.call.start > loop_.last_ns &&
            (called.first_ns > loop_.middle_ns() || call.kind == Kind::finalize)) {
            leave_loop();
        }
        if (phase_ == Phase::after_loop || is_past_first_step()) {
            return;
        }
        if (call.is_collective() && called.last_ns < loop_.middle_ns()) {
            const int sign = call.kind == Kind::barrier ? signs_for_setup : 1;
            signs_of_setup_ += marker_sends_ > 0 ? sign : 0;
            const bool first_was_setup = signs_of_setup_ >= signs_for_setup;
            if (marker_sends_ == 0 || first_was_setup) {
                result_.steps = loop_.steps - (first_was_setup ? 1 : 0);
                phase_ = Phase::before_loop;
            }
        }
        for (const timeline::Operation* op : step.posted) {
            const bool to_partner = op->side == timeline::Side::send
                                        ? op->peer == loop_.partner
                                        : op->side == timeline::Side::collective;
            marker_sends_ += op->site == loop_.site && to_partner ? 1 : 0;
            if (phase_ == Phase::before_loop && exact_.is_exchange(*op)) {
                phase_ = Phase::in_loop;
                exact_.times = {};
            }
        }
    }

    Window window_;
    std::span<const SiteUse> sites_;
    Loop loop_;
    StepClock surveyed_;
    StepClock exact_;  // from the loop's start
    Phase phase_ = Phase::before_loop;
    std::int64_t marker_sends_ = 0;
    int signs_of_setup_ = 0;
    RankSteps result_;
};

/// The loops of one group's selected ranks.
class GroupFollower final : public timeline::Listener {
public:
    GroupFollower(const index::Trace& trace, const timeline::Scope& scope, const Survey& survey,
                  const RankGroup& group)
        : trace_(trace), scope_(scope), survey_(survey), group_(group) {
        for (std::int32_t rank = group.first; rank < group.end; ++rank) {
            const Loop& loop = survey.ranks[rank].loop;
            if (loop.steps > 0 && scope.has_rank(rank)) {
                loops_.try_emplace(rank, trace.job(), scope, survey, rank);
                middles_.merge({loop.middle_ns(), loop.middle_ns()});
            }
        }
    }

    std::vector<RankSteps> read() {
        const index::Outline& outline = trace_.outline();
        const std::vector<bool> doubtful = doubtful_slices();
        timeline::SliceReader reader(trace_, scope_, {this});
        for (const std::uint32_t chunk : group_.chunks) {
            const std::uint32_t number = outline.chunks[chunk].slice;
            const Window slice = outline.slice(number);
            if (slice.from_ns <= scope_.window().to_ns &&
                std::any_of(loops_.begin(), loops_.end(), [&](const auto& entry) {
                    return doubtful[number] || entry.second.needs(slice);
                })) {
                reader.read({number, {chunk}});
            }
        }
        std::vector<RankSteps> results;
        for (auto& [rank, loop] : loops_) {
            results.push_back(loop.finish());
        }
        return results;
    }

    void begin_rank(const timeline::RankTimeline& rank) override {
        const auto found = loops_.find(rank.rank());
        loop_ = found != loops_.end() ? &found->second : nullptr;
        if (loop_ != nullptr) {
            loop_->begin(rank);
        }
    }
    void on_step(const timeline::Step& step) override {
        if (loop_ != nullptr) {
            loop_->feed(step);
        }
    }
    void on_unfinished(const timeline::Operation& request) override {
        if (loop_ != nullptr) {
            loop_->count(request, -1);
        }
    }
    void end_rank(const timeline::RankTimeline& rank,
                  std::span<const index::NextCall> next_calls) override {
        if (loop_ != nullptr) {
            loop_->end(rank, next_calls);
        }
    }

private:
    /// Those in which something is under way that the survey wrongly took for an exchange.
    [[nodiscard]] std::vector<bool> doubtful_slices() const {
        const index::Outline& outline = trace_.outline();
        std::vector<bool> doubtful(outline.slices.size());
        for (const auto& [called, under_way] : survey_.sites) {
            if (under_way.first_ns <= under_way.last_ns &&
                !(called.has(middles_.first_ns) && called.has(middles_.last_ns))) {
                const std::size_t first = outline.slice_at(under_way.first_ns);
                std::fill_n(doubtful.begin() + static_cast<std::ptrdiff_t>(first),
                            outline.slice_at(under_way.last_ns) - first + 1, true);
            }
        }
        return doubtful;
    }

    const index::Trace& trace_;
    const timeline::Scope& scope_;
    const Survey& survey_;
    const RankGroup& group_;
    std::map<std::int32_t, LoopFollower> loops_;
    Span middles_;
    LoopFollower* loop_ = nullptr;  // of the rank at hand
};

}  // namespace

std::vector<RankSteps> steps_of(const index::Trace& trace, const timeline::Scope& scope,
                                const Survey& survey, const Pattern& pattern) {
    const std::vector<RankInfo>& lives = trace.job().ranks;
    const bool has_loops = !pattern.exchanges.empty();
    std::vector<RankSteps> ranks;
    auto global_size = static_cast<std::int32_t>(lives.size());
    for (std::int32_t rank = 0; rank < std::ssize(lives); ++rank) {
        ranks.push_back({survey.ranks[rank].of_all_threads, rank, 0});
        for (ReductionSite& site : ranks.back().reductions) {
            site.time_ns += site.shared_ns;
        }
        const bool is_recorded = lives[rank].present && lives[rank].selected;
        global_size -= has_loops && is_recorded && survey.ranks[rank].loop.steps == 0 ? 1 : 0;
    }
    if (has_loops) {
        deal_groups(
            trace, "", survey.groups,
            [&](const RankGroup& group) {
                return GroupFollower(trace, scope, survey, group).read();
            },
            [&](const RankGroup& /*group*/, const std::vector<RankSteps>& loops) {
                for (const RankSteps& loop : loops) {
                    ranks[loop.rank] = loop;
                }
            });
    }
    std::erase_if(ranks, [&](const RankSteps& one) {
        return !lives[one.rank].present || !lives[one.rank].selected || !scope.has_rank(one.rank);
    });
    for (RankSteps& one : ranks) {
        one.keep_reductions_over(global_size);
    }
    return ranks;
}

}  // namespace mpitap::traffic
