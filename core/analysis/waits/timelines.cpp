#include "core/analysis/waits/timelines.hpp"

#include <algorithm>

#include "core/timeline/wait_state.hpp"

namespace mpitap::waits {
Timelines::Timelines(const Job& job, const Selection& selection)
    : job_(job),
      lines_(timeline::site_groups(job)),
      regions_(job),
      codes_(job, regions_),
      history_(job, selection.window),
      threads_(job.ranks.size()),
      ranks_(job.ranks.size()) {
    if (selection.region) {
        filter_.emplace(job, *selection.region);
    }
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].has_gaps = !job.ranks[rank].gaps.empty();
    }
}

Timelines::Cut Timelines::feed(const Event& event) {
    const Kind kind = info(event->call).kind;
    Thread& thread = threads_(event.rank, event.thread);
    regions_.feed(event);
    if (filter_) {
        filter_->feed(event);
    }
    if (event->is(flags::nested) || kind == Kind::counter || kind == Kind::parameter) {
        return {};
    }
    if (thread.head == nullptr) {
        begin_thread(thread, event);
    }
    const std::int64_t start = std::max(event->start, thread.head->call_end);
    thread.stretch.to_site = lines_[event->site];
    thread.stretch.to_call = event->call;
    close_head(thread, start);

    Cut cut{thread.head, history_.follow(thread.head, event.rank, start,
                                         timeline::call_end_of(*event.head, start))};
    thread.head = cut.call;
    thread.blocked = !event->returned();
    thread.stretch.activity = Activity::computing;
    thread.flushed = kind == Kind::flush;
    if (!thread.flushed) {  // a flush does not interrupt a stretch of the program's code
        thread.stretch.from_site = thread.stretch.to_site;
        thread.stretch.from_call = event->call;
    }
    if (kind <= Kind::finalize || ranks_[event.rank].last != nullptr) {
        follow_lifetime(event, thread, cut);
    }
    thread.pauses = ranks_[event.rank].pauses;
    if (filter_) {
        cut.call->call_selected = !event->is(flags::outside_region);
        cut.call->stretch_selected = filter_->is_inside(event.rank, event.thread);
    }
    return cut;
}

void Timelines::begin_thread(Thread& thread, const Event& event) {
    const std::int64_t start = std::min(ranks_[event.rank].init_ns.value_or(never), event->start);
    thread.head = history_.follow(nullptr, event.rank, start, start);
    thread.head->stretch_selected = !filter_;
    thread.stretch.activity = Activity::beginning;
}

inline void Timelines::close_head(Thread& thread, std::int64_t end) {
    Leg& head = *thread.head;
    const Rank& rank = ranks_[head.rank];
    if (thread.pauses != rank.pauses || thread.pauses % 2 == 1) {
        thread.stretch.activity = Activity::paused;
    } else if (rank.has_gaps && timeline::has_gap(job_.ranks[head.rank], head.call_end, end)) {
        thread.stretch.activity = Activity::lost;
    }
    CodeBook::Ids ids = codes_.ids_of(thread.stretch);
    if (thread.flushed) {
        ids.call = codes_.ids_of({}).call;
    }
    history_.close(head, end, ids);
}

void Timelines::follow_lifetime(const Event& event, Thread& thread, Cut& cut) {
    Rank& rank = ranks_[event.rank];
    const CallInfo& call = info(event->call);
    thread.stretch.region = regions_.current(event.rank, event.thread);
    if (call.kind == Kind::pause || call.kind == Kind::resume) {
        rank.pauses += (rank.pauses % 2 == 1) == (call.kind == Kind::resume) ? 1 : 0;
    } else if (call.kind == Kind::init && !rank.init_ns) {
        rank.init_ns = cut.call->call_end;
        history_.release(thread.head);
        thread.head = history_.follow(nullptr, event.rank, *rank.init_ns, *rank.init_ns);
        cut = {nullptr, thread.head};
    } else if (call.kind == Kind::finalize) {
        history_.release(std::exchange(rank.last, History::hold(cut.before)));
    } else if (call.is_mpi() && call.kind != Kind::local) {
        history_.release(std::exchange(rank.last, nullptr));  // a session ended, but not MPI
    }
}

/// Of a rank that did not finalize: its work goes on to its last sign of life.
Leg* Timelines::last_leg_of(std::int32_t rank) {
    Thread* latest = nullptr;
    threads_.each_of(rank, [&](std::uint32_t /*number*/, Thread& thread) {
        if (thread.head != nullptr &&
            (latest == nullptr || thread.head->call_end > latest->head->call_end)) {
            latest = &thread;
        }
    });
    if (latest == nullptr) {
        return nullptr;
    }
    const std::int64_t call_end = latest->head->call_end;
    latest->stretch.activity = Activity::ending;
    latest->stretch.to_site = no_site;
    latest->stretch.to_call = Call::flush;
    close_head(*latest, latest->blocked ? call_end : std::max(call_end, job_.ranks[rank].last_ns));
    return latest->head;
}

Path Timelines::finish() {
    const Leg* last = nullptr;
    for (std::int32_t rank = 0; std::cmp_less(rank, ranks_.size()); ++rank) {
        if (job_.ranks[rank].selected) {
            const Leg* leg = ranks_[rank].last != nullptr ? ranks_[rank].last : last_leg_of(rank);
            last = leg != nullptr && (last == nullptr || leg->end > last->end) ? leg : last;
        }
    }
    return history_.path_to(last);
}

}  // namespace mpitap::waits
