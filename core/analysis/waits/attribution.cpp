#include "core/analysis/waits/attribution.hpp"

#include <algorithm>
#include <utility>

#include "core/support/prefetch.hpp"

namespace mpitap::waits {
namespace {

/// Steps between one link of a chain of pointers and the next.
constexpr std::size_t stride = 4;

}  // namespace

void Notes::clear() {
    heads.clear();
    steps.clear();
    posted.clear();
    completions.clear();
    charges.clear();
}

void Attribution::follow(const Notes& notes) {
    if (!notes.posted.empty()) {
        const std::size_t slots = *std::max_element(notes.posted.begin(), notes.posted.end()) + 1UL;
        legs_.resize(std::max(legs_.size(), slots));
    }
    History& history = timelines_.history();
    const bool is_large = legs_.size() > cached_operations;
    const Notes::Charge* next_charge = notes.charges.data();
    std::size_t completed = 0;
    const auto complete_up_to = [&](std::size_t count) {
        for (; completed < count; ++completed) {
            if (is_large && completed + stride < notes.completions.size()) {
                prefetch_unless_null(legs_[notes.completions[completed + stride].first].completion);
            }
            const Notes::Completion& completion = notes.completions[completed];
            Leg* call = std::exchange(legs_[completion.first].completion, nullptr);
            if (completion.awaited != Notes::none) {
                charge(*next_charge++, call, legs_[completion.awaited].before);
            }
            history.release(call);
        }
    };
    std::size_t posted = 0;
    for (std::size_t index = 0; index < notes.steps.size(); ++index) {
        const Notes::Step& step = notes.steps[index];
        if (is_large && index + 3 * stride < notes.steps.size()) {
            look_ahead(notes, index);
        }
        complete_up_to(step.completions);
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
}

/// In a wide job nothing of a rank is still in the cache when its turn comes.
void Attribution::look_ahead(const Notes& notes, std::size_t index) const {
    const auto last_posted = [&](std::size_t ahead) -> const Legs& {
        const std::uint32_t count = notes.steps[index + ahead].posted;
        return legs_[count > 0 ? notes.posted[count - 1] : 0];
    };
    prefetch(last_posted(3 * stride));
    prefetch_unless_null(last_posted(2 * stride).before);
    if (const Leg* stale = last_posted(stride).before) {
        prefetch_unless_null(stale->parent);
    }
    timelines_.prefetch_rank(notes.steps[index + 3 * stride].rank);
    prefetch_unless_null(timelines_.head_of(notes.steps[index + 2 * stride].rank));
    if (const Leg* head = timelines_.head_of(notes.steps[index + stride].rank)) {
        prefetch_unless_null(head->longer);
    }
}

void Attribution::charge(const Notes::Charge& charge, Leg* call, Leg* cause) {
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
}

}  // namespace mpitap::waits
