#include "core/analysis/profile/profiler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::profile {
namespace {

using timeline::CallSpan;
using timeline::Operation;
using timeline::Step;

/// Whether what a request of this call received is known only when it completes.
bool learns_its_bytes_later(Call call) {
    const Kind kind = info(call).kind;
    return kind == Kind::receive || kind == Kind::send_receive || kind == Kind::matched_receive ||
           kind == Kind::file_read;
}

void add_bytes(const Record& record, bool arrives_later, Tally& tally) {
    if (record.peer != proc_null) {
        tally.sent_bytes += std::max<std::int64_t>(record.sent_bytes, 0);
        tally.received_bytes +=
            arrives_later ? 0 : std::max<std::int64_t>(record.received_bytes, 0);
    }
}

}  // namespace

Profiler::Profiler(const index::Trace& trace, const timeline::Scope& scope)
    : job_(trace.job()),
      scope_(scope),
      site_groups_(timeline::site_groups(job_)),
      clock_(job_, scope) {
    sums_.ranks.resize(job_.ranks.size());
}

Profiler::Profiler(const Job& job, const timeline::Scope& scope,
                   std::span<const std::uint32_t> groups)
    : job_(job), scope_(scope), clock_(job, scope) {
    sums_.tallies.group_by(groups);
    sums_.ranks.resize(job.ranks.size());
}

std::unique_ptr<analysis::Analysis> Profiler::clone() {
    return std::unique_ptr<Profiler>(new Profiler(job_, scope_, site_groups_));
}

void Profiler::begin_rank(const timeline::RankTimeline& rank) {
    is_selected_ = scope_.has_rank(rank.rank());
    clock_.begin(rank);
    nested_.clear();
    for (const timeline::CarriedCall& carried : rank.state().calls) {
        if (carried.call.nested && !carried.call.polls) {
            nested_.push_back(carried.call);
        }
    }
}

void Profiler::end_rank(const timeline::RankTimeline& rank, std::span<const index::NextCall>) {
    if (is_selected_) {
        add_to(sums_.ranks[rank.rank()].time, clock_.finish());
    }
}

void Profiler::add_arrival(const Operation& op) {
    if (op.received_bytes > 0 && op.peer != proc_null && learns_its_bytes_later(op.call) &&
        scope_.has_posting(op)) {
        sums_.tallies.of(op.rank, op.site, op.call).received_bytes += op.received_bytes;
    }
}

[[gnu::noinline]] void Profiler::add_parts(const Step& step, Tally& tally) {
    for (const Record& part : step.event.parts()) {
        if (part.part == Part::receive_half) {
            add_bytes(part, step.event->request != no_request, tally);
        } else if (part.part == Part::started) {
            add_bytes(part, learns_its_bytes_later(part.call),
                      sums_.tallies.of(step.event.rank, part.site, part.call));
        }
    }
}

[[gnu::noinline]] void Profiler::take_from_enclosing(const Step& step, std::int64_t time_ns) {
    const CallSpan& call = step.call;
    std::erase_if(nested_, [&](const CallSpan& other) { return other.end <= call.start; });
    const auto inner = std::find_if(nested_.rbegin(), nested_.rend(), [&](const CallSpan& other) {
        return other.thread == call.thread;
    });
    const CallSpan& around = inner != nested_.rend() ? *inner : step.thread->last;
    if (info(around.call).is_mpi() && around.end >= call.end &&
        scope_.has(step.event.rank, around)) {
        sums_.tallies.of(step.event.rank, around.site, around.call).cycles.exclusive_ns -= time_ns;
    }
    if (!call.polls) {
        nested_.push_back(call);
    }
}

[[gnu::always_inline]] inline void Profiler::count(const Step& step) {
    const Record& head = *step.event.head;
    const CallInfo& call = info(head.call);
    Tally& tally = sums_.tallies.of(step.event.rank, head.site, head.call);
    const std::int64_t time_ns = step.call.inside_within(scope_.window());
    if (head.is(flags::folded)) [[unlikely]] {
        tally.cycles.add_many(
            std::max<std::int64_t>(step.call.part_within(step.call.repeats, scope_.window()), 1),
            time_ns);
    } else {
        tally.cycles.add(time_ns);
        if (!call.is_probe() && !call.is_persistent() && head.failure == Failure::none) {
            add_bytes(head, head.request != no_request && learns_its_bytes_later(head.call), tally);
        }
    }
    if (!step.posted.empty() && step.event.part_count != 0) {
        add_parts(step, tally);
    }
    if (!head.returned() && head.call != Call::Abort) [[unlikely]] {
        ++sums_.ranks[step.event.rank].open_calls;
    }
    if (step.call.nested) [[unlikely]] {
        take_from_enclosing(step, time_ns);
    }
}

void Profiler::on_step(const Step& step) {
    if (!is_selected_) {
        return;
    }
    clock_.feed(step);
    if (step.selected && info(step.call.call).is_mpi()) {
        count(step);
    }
    for (const Operation* op : step.completed) {
        if (op->request != no_request) {
            add_arrival(*op);
        }
    }
}

void Profiler::add_rank(std::int32_t rank, std::int64_t calls) {
    const RankInfo& life = job_.ranks[rank];
    const RankProfile own{rank, job_.level != Level::regions && life.selected, calls,
                          sums_.ranks[rank].time.total()};
    profile_.elapsed_ns = std::max(profile_.elapsed_ns, own.time.elapsed_ns);
    const std::int64_t recorded_ns = own.time.outside_ns + own.time.mpi_ns;
    if (own.calls_recorded && recorded_ns > 0) {
        Efficiency& efficiency = profile_.efficiency;
        efficiency.elapsed_ns = std::max(efficiency.elapsed_ns, recorded_ns);
        efficiency.outside_ns.add(rank, own.time.outside_ns);
        efficiency.mpi_ns.add(rank, own.time.mpi_ns);
        const bool is_accounted_for =
            life.termination.ending == Ending::finalized || sums_.ranks[rank].open_calls > 0;
        const std::int64_t silent_ns =
            is_accounted_for ? 0
                             : scope_.window().clip({life.last_ns, job_.duration_ns}).length_ns();
        efficiency.unseen_ns.add(rank, own.time.paused_ns + own.time.lost_ns + silent_ns);
    }
    profile_.ranks.push_back(own);
}

void Profiler::add_notices() {
    std::vector<std::string>& sentences = profile_.notices;
    std::int64_t open_calls = 0;
    for (const ProfileSums::Rank& rank : sums_.ranks) {
        open_calls += rank.open_calls;
    }
    if (job_.level == Level::regions) {
        sentences.emplace_back(
            "MPITAP_LEVEL=regions left out the MPI calls, so the time in them is not known; "
            "'mpitap regions' shows what was recorded.");
    }
    RankList threaded;
    RankList paused;
    for (const RankProfile& rank : profile_.ranks) {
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
    if (open_calls > 0) {
        sentences.push_back(fmt::format("{} never returned, and {} up to the job's end.",
                                        counted(open_calls, "call"),
                                        open_calls == 1 ? "counts" : "count"));
    }
}

void Profiler::finish(const analysis::MatchCounts& counts) {
    const std::vector<std::int64_t> calls = sums_.tallies.sum_into(profile_, job_.ranks.size());
    for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
        if (scope_.has_rank(rank) && job_.ranks[rank].present) {
            add_rank(rank, calls[rank]);
        }
    }
    profile_.is_narrowed = scope_.is_narrowed();
    add_notices();
    for (std::string& notice : counts.notices()) {
        profile_.notices.push_back(std::move(notice));
    }
    sums_ = {};
}

Profile profile_of(const index::Trace& trace, const Selection& selection) {
    const timeline::Scope scope(trace, selection);
    Profiler profiler(trace, scope);
    analysis::analyse(trace, scope, profiler);
    return profiler.profile();
}

}  // namespace mpitap::profile
