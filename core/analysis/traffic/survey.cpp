#include "core/analysis/traffic/survey.hpp"

#include <map>

#include "core/support/sums.hpp"

namespace mpitap::traffic {
namespace {

/// For one thread, which reads one group after another.
class Surveyor final : public timeline::Listener {
public:
    Surveyor(const index::Trace& trace, const timeline::Scope& scope)
        : job_(trace.job()),
          scope_(scope),
          window_(scope.window()),
          sites_(job_.sites.size()),
          reader_(trace, scope, {this}) {}

    std::vector<RankSurvey> read(const RankGroup& group) {
        first_rank_ = group.first;
        ranks_ = std::vector<Rank>(group.end - group.first);
        reader_.read({.chunks = group.chunks});
        std::vector<RankSurvey> surveys;
        for (std::int32_t rank = group.first; rank < group.end; ++rank) {
            const Rank done = std::move(ranks_[rank - group.first]);
            messages_.add_row(rank, done.row);
            surveys.push_back(sum_up(done));
        }
        return surveys;
    }

    void give_sums_to(Survey& survey) {
        add_to(survey.sites, sites_);
        add_to(survey.counts, counts_);
        survey.messages.merge(messages_);
    }

    [[nodiscard]] bool needs_all_ranks() const override { return true; }

    void begin_rank(const timeline::RankTimeline& rank) override {
        rank_ = &ranks_[rank.rank() - first_rank_];
        thread_ = nullptr;
        is_past_window_ = rank.slice().from_ns > window_.to_ns;
        for (const timeline::ThreadState& thread : rank.state().threads) {
            thread_of(thread.number).clock.forget_requests();
        }
        rank.each_request([&](const timeline::Operation& op) {
            thread_of(op.posting.thread).clock.count(op, 1);
        });
    }

    void on_step(const timeline::Step& step) override {
        if (!step.completed.empty()) {
            for (const timeline::Operation* op : step.completed) {
                note_end(*op, step.call.start);
            }
            if (step.selected) {
                messages_.add_transfer(job_, step.completed);
            }
        }
        if (is_past_window_) {
            return;
        }
        Thread& thread = thread_of(step.call.thread);
        if (step.divides_time) [[likely]] {
            thread.clock.add_outside(step.before);
            if (info(step.call.call).is_mpi()) [[likely]] {
                follow_call(step, thread);
            }
        }
        if (step.call.start > window_.to_ns) {
            return;
        }
        for (const timeline::Operation* op : step.posted) {
            thread.clock.count(*op, 1);
            if (op->match > timeline::Match::matched && step.selected) [[unlikely]] {
                counts_.add(*op);
            }
        }
        for (const timeline::Operation* op : step.completed) {
            thread_of(op->posting.thread).clock.count(*op, -1);
        }
    }

    void on_unfinished(const timeline::Operation& request) override {
        note_end(request, never);
        thread_of(request.posting.thread).clock.count(request, -1);
    }

    void end_rank(const timeline::RankTimeline& rank,
                  std::span<const index::NextCall> next_calls) override {
        if (!is_past_window_ && rank.slice().to_ns > window_.to_ns) {
            for (const index::NextCall& next : next_calls) {
                thread_of(next.thread).clock.add_rest(rank, next);
            }
        }
    }

private:
    struct Thread {
        Thread(const Job& job, const timeline::Scope& scope) : clock(job, scope) {}

        StepClock clock;
        Routes routes;
    };
    struct Rank {
        std::map<std::uint32_t, Thread> threads;
        Messages::Row row;
    };

    Thread& thread_of(std::uint32_t number) {
        if (thread_ == nullptr || number != thread_number_) [[unlikely]] {
            switch_to(number);
        }
        return *thread_;
    }

    [[gnu::noinline]] void switch_to(std::uint32_t number) {
        thread_ = &rank_->threads.try_emplace(number, job_, scope_).first->second;
        thread_number_ = number;
    }

    void note_end(const timeline::Operation& op, std::int64_t time_ns) {
        if (could_be_exchange(op)) {
            sites_[op.site].under_way.merge({op.posting.start, time_ns});
        }
        if (op.moves_message() && scope_.has_posting(op)) {
            messages_.add(op, rank_->row);
        }
    }

    void follow_call(const timeline::Step& step, Thread& thread) {
        const timeline::TimedCall& call = step.call;
        if (step.selected) {
            thread.clock.add_call(step);
        }
        if (step.selected ||
            (scope_.has_region(call.region) && window_.overlaps({call.start, step.event->end}))) {
            if (!info(call.call).is_persistent() && step.event->failure == Failure::none) {
                sites_[call.site].called.merge({call.start, call.start});
            }
            for (const timeline::Operation* op : step.posted) {
                follow_posting(*op, *step.thread, thread.routes);
            }
        }
        if (!step.completed.empty()) {
            thread.routes.add_completion();
        }
    }

    void follow_posting(const timeline::Operation& op, const timeline::ThreadState& thread,
                        Routes& routes) {
        if (op.site != op.posting.site) {
            sites_[op.site].called.merge({op.posting.start, op.posting.start});
        }
        const bool is_send = op.side == timeline::Side::send;
        if (is_send ? op.peer >= 0 : info(op.call).is_neighborhood() && op.comm != no_comm) {
            routes.add_send(op, is_send ? op.peer : static_cast<std::int32_t>(op.comm),
                            thread.outside_at(op.posting.start));
        }
    }

    static RankSurvey sum_up(const Rank& rank) {
        RankSurvey survey;
        for (const auto& [number, thread] : rank.threads) {
            std::vector<RegularSite> sites = thread.routes.regular_sites();
            for (const RegularSite& site : sites) {
                const Route& marker = site.marker;
                if (site.exchanges > survey.loop.steps) {
                    const std::int64_t sends =
                        (marker.messages + site.exchanges / 2) / site.exchanges;
                    survey.loop = {site.exchanges, number,          marker.site,   marker.partner,
                                   sends,          marker.first_ns, marker.last_ns};
                }
            }
            if (survey.loop.thread == number) {
                survey.sites = std::move(sites);
                survey.of_loop_thread = thread.clock.times;
            }
            survey.of_all_threads.add(thread.clock.times);
        }
        return survey;
    }

    const Job& job_;
    const timeline::Scope& scope_;
    Window window_;
    std::vector<SiteUse> sites_;
    Messages messages_;
    analysis::MatchCounts counts_;

    // Of the group at hand.
    std::int32_t first_rank_ = 0;
    std::vector<Rank> ranks_;
    Rank* rank_ = nullptr;
    bool is_past_window_ = false;  // its slice is read only for the requests that it ends
    Thread* thread_ = nullptr;
    std::uint32_t thread_number_ = 0;

    timeline::SliceReader reader_;
};

}  // namespace

Survey survey_of(const index::Trace& trace, const timeline::Scope& scope) {
    const Window window = scope.window();
    const std::size_t first = trace.outline().slice_at(window.from_ns);
    const std::size_t last = trace.outline().slice_at(window.to_ns);
    Survey survey;
    survey.groups = groups_where(trace, [&](const index::ChunkEntry& chunk) {
        return (chunk.slice >= first || chunk.latest_ns >= window.from_ns) &&
               (chunk.slice <= last || chunk.earliest_ns <= window.to_ns);
    });
    survey.ranks.resize(trace.job().ranks.size());
    survey.sites.resize(trace.job().sites.size());
    ThreadLocal<Surveyor> threads;
    deal_groups(
        trace, "analysing", survey.groups,
        [&](const RankGroup& group) { return threads.own(trace, scope).read(group); },
        [&](const RankGroup& group, std::vector<RankSurvey> ranks) {
            std::move(ranks.begin(), ranks.end(), survey.ranks.begin() + group.first);
        });
    threads.drain([&](Surveyor& surveyor) { surveyor.give_sums_to(survey); });

    Workers& workers = trace.workers();
    const auto gather = [&]<typename Sums>(Sums& sums) {
        workers.gather(workers.leads() ? "" : packed(sums),
                       [&](std::string_view more) { add_to(sums, unpacked<Sums>(more)); });
    };
    gather(survey.messages);
    gather(survey.counts);
    gather(survey.sites);
    tell(survey.sites, workers);
    survey.messages.finish();
    return survey;
}

}  // namespace mpitap::traffic
