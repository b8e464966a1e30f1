// Relies on all that index::Trace promises, and aborts where it does not hold.
#pragma once

#include <cstdlib>

#include "core/timeline/reader.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::test {

inline void require(bool promise) {
    if (!promise) {
        std::abort();
    }
}

inline void check(const Event& event, const Job& job) {
    const RankInfo& rank = job.ranks.at(event.rank);
    require(event.thread < rank.threads && rank.host < job.hosts.size());
    require(event->end >= event->start && !info(event->call).name.empty());
    require(!event->is_annotation() || (event->tag >= 0 && event->tag < std::ssize(job.names)));
    for (const Record& record : event.records()) {
        require(record.peer >= unknown_peer && record.peer < std::ssize(job.ranks));
        require(record.comm == no_comm || record.comm < job.comms.size());
        for (std::uint32_t site = record.site; site != no_site;) {
            site = job.sites.at(site).caller;
        }
    }
}

class TimelineCheck final : public timeline::Listener {
public:
    explicit TimelineCheck(const index::Trace& trace) : trace_(trace), job_(trace.job()) {}

    void begin_rank(const timeline::RankTimeline& rank) override {
        for (const timeline::CarriedCall& carried : rank.state().calls) {
            check_call(carried.call);
            require(timeline::waited_within(carried.call, carried.awaited, rank.slice()) >= 0);
        }
    }
    void on_step(const timeline::Step& step) override {
        check(step.event, job_);
        check_call(step.call);
        require(step.before.to_ns >= step.before.from_ns);
        for (const timeline::Operations some : {step.posted, step.completed, step.polled}) {
            for (const timeline::Operation* op : some) {
                on_unfinished(*op);
            }
        }
    }
    void on_region(const timeline::RegionInstance& instance) override {
        require(instance.mpi_ns >= 0 && instance.time_ns >= instance.mpi_ns);
        static_cast<void>(trace_.region_path(instance.open.region));
    }
    void on_unfinished(const timeline::Operation& op) override {
        check_call(op.posting);
        require(op.peer < std::ssize(job_.ranks) && op.site < job_.sites.size());
        require(!op.partner.is_known() ||
                (op.partner.thread <= job_.ranks.at(op.partner.rank).threads &&
                 op.partner.site < job_.sites.size() && timeline::wait_of(op) >= 0));
    }

private:
    void check_call(const timeline::CallSpan& call) const {
        require(call.start >= 0 && call.end >= call.start && call.site < job_.sites.size() &&
                call.region < trace_.outline().regions.size() && call.call < Call::end);
    }

    const index::Trace& trace_;
    const Job& job_;
};

/// With its links, open state and levels of detail.
inline void check_timeline(const index::Trace& trace, Window window) {
    TimelineCheck listener(trace);
    timeline::read_in_order(trace, {trace, {window, {}}}, listener);
    for (const index::LevelEntry& entry : trace.outline().levels) {
        if (const auto level = trace.level(entry.first_rank, std::int64_t{1} << entry.shift)) {
            require(level->bins.size() == std::size_t{level->entry.bins} * level->entry.ranks);
        }
    }
}

}  // namespace mpitap::test
