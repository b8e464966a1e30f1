#include "core/analysis/waits/attribution.hpp"

#include <algorithm>
#include <utility>

#include "core/analysis/by_rank.hpp"

namespace mpitap::waits {

void Notes::clear() {
    heads.clear();
    steps.clear();
    posted.clear();
    completions.clear();
    charges.clear();
    caught_up = false;
}

Attribution::Attribution(const Job& job, const Selection& selection)
    : timelines_(job, selection), is_wide_(analysis::is_wide(job)) {}

void Attribution::follow(const Notes& notes) {
    if (!notes.posted.empty()) {
        const std::size_t slots = *std::max_element(notes.posted.begin(), notes.posted.end()) + 1UL;
        legs_.resize(std::max(legs_.size(), slots));
    }
    History& history = timelines_.history();
    const Notes::Charge* next_charge = notes.charges.data();
    std::size_t completed = 0;
    const auto complete_up_to = [&](std::size_t count) {
        for (; completed < count; ++completed) {
            const Notes::Completion& completion = notes.completions[completed];
            Leg* call = std::exchange(legs_[completion.first].completion, nullptr);
            if (completion.awaited == Notes::none) {
                history.release(call);
                continue;
            }
            const Waiting wait{*next_charge++, call,
                               History::hold(legs_[completion.awaited].before)};
            is_wide_ ? deferred_.push_back(wait) : charge(wait);
        }
    };
    std::size_t posted = 0;
    for (std::size_t index = 0; index < notes.steps.size(); ++index) {
        const Notes::Step& step = notes.steps[index];
        complete_up_to(step.completions);
        if (!is_wide_) {
            history.tidy();
        }
        const Timelines::Cut cut =
            timelines_.feed({&notes.heads[index], 0, step.rank, step.thread});
        for (; posted < step.posted; ++posted) {
            history.release(
                std::exchange(legs_[notes.posted[posted]].before, History::hold(cut.before)));
        }
        if (step.completed != Notes::none) {
            legs_[step.completed].completion = History::hold(cut.call);
        }
    }
    complete_up_to(notes.completions.size());
    if (notes.caught_up) {
        charge_deferred();
        history.tidy();
    }
}

/// A delay is passed along a chain of ranks in order of time, whatever order they were read in.
void Attribution::charge_deferred() {
    std::vector<std::pair<std::int64_t, const Waiting*>> by_end;
    by_end.reserve(deferred_.size());
    for (const Waiting& wait : deferred_) {
        by_end.emplace_back(wait.charge.until_ns, &wait);
    }
    std::sort(by_end.begin(), by_end.end());
    for (std::size_t next = 0; next < by_end.size(); ++next) {
        const auto coming = [&](std::size_t ahead) {
            return by_end[std::min(next + ahead, by_end.size() - 1)].second;
        };
        __builtin_prefetch(coming(8));
        __builtin_prefetch(coming(4)->call);
        __builtin_prefetch(coming(4)->cause);
        charge(*by_end[next].second);
    }
    deferred_.clear();
}

void Attribution::charge(const Waiting& wait) {
    const auto& [charge, call, cause] = wait;
    const Culprit rank_only{charge.cause_rank};
    Blame blame{rank_only, rank_only};
    if (cause != nullptr) {
        blame = History::blame(*cause, charge.since_ns);
        if (call != nullptr && cause->end > charge.held_after_ns) {
            call->origin = blame.origin;
            timelines_.history().redirect(*call, *cause);
        }
    }
    for (const Notes::Part& part : charge.parts) {
        if (part.time_ns > 0) {
            WaitPlace place = part.place;
            place.site = timelines_.line_of(place.site);
            totals_.add({place, charge.rank, blame.cause, blame.origin}, part.time_ns,
                        part.moment_ns);
        }
    }
    timelines_.history().release(call);
    timelines_.history().release(cause);
}

}  // namespace mpitap::waits
