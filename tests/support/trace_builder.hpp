// A merged trace written by hand, for tests whose answer is known exactly. Times are nanoseconds.
//
//     TraceBuilder job(2);
//     job.init(0, 10);                                     // on every rank
//     job.rank(0).send(300, 310, 1, 64).at("a.c:5").tag(7);
//     const Posted r = job.rank(1).irecv(100, 110, 0, 64).at("a.c:9").tag(7);
//     job.rank(1).polls(120, 180, 5, 20, {r});
//     job.rank(1).wait(200, 320, {r}).at("a.c:11");
//     job.finalize(400, 410);
//     const auto trace = job.build();
//
// Events may be added in any order. An end of `never` is a call that did not return. Tags are 0
// and the communicator is the world unless said otherwise.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/index/trace.hpp"
#include "merge/engine/passes.hpp"

namespace mpitap {

using index::Trace;

class TraceBuilder;

/// Slices of about this many records, and all else as small, so that tests cross their borders.
engine::Sizes tiny_sizes(std::uint64_t records = 3);
using SettleTimes = decltype(engine::MergeWork::settle_times);
/// Merges events that have the job's numbers and times. Each thread's are in order of start.
std::unique_ptr<Trace> trace_of(Job job, std::span<const Event> events, const engine::Sizes& sizes,
                                const SettleTimes& settle = {});

/// An event that is still being described.
struct Draft {
    /// Of a non-blocking receive: what the call that completes it will show.
    Record arrival;
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::vector<Record> records;
    /// What a wait, test or start is about.
    std::vector<const Draft*> requests;
};

/// Refines the event that was just added. It also stands for that event's request.
class Posted {
public:
    Posted(TraceBuilder& builder, Draft& draft) : builder_(&builder), draft_(&draft) {}

    /// A site such as "a.c:10"; see TraceBuilder::site().
    Posted at(const std::string& location) const;
    /// Another call of the same shape: Ssend for Send, Waitany for Wait, Recv_init for Irecv...
    Posted as(Call call) const;
    Posted tag(std::int32_t tag) const;
    Posted on(std::uint32_t comm) const;
    Posted root(std::int32_t rank) const;
    Posted op(Op op) const;
    Posted bytes(std::int64_t sent, std::int64_t received) const;
    /// The actual source and tag of a non-blocking receive that was posted with `any`.
    Posted arrives_from(std::int32_t source, std::int32_t tag = 0) const;
    /// On a posting: the call that completes it finds it cancelled.
    Posted cancelled() const;
    Posted nested() const;
    Posted failed() const;
    /// Appends any other part.
    Posted with(const Record& part) const;

    [[nodiscard]] Record& head() const { return draft_->records.front(); }
    [[nodiscard]] std::uint64_t request() const { return head().request; }
    [[nodiscard]] const Draft& draft() const { return *draft_; }

private:
    TraceBuilder* builder_;
    Draft* draft_;
};

/// Adds events to one thread of one rank.
class RankBuilder {
public:
    using Time = std::int64_t;
    using Requests = std::vector<Posted>;

    RankBuilder(TraceBuilder& builder, std::int32_t rank, std::uint32_t thread)
        : builder_(&builder), rank_(rank), thread_(thread) {}

    /// Any call. It gets a request if it is non-blocking, and the world if it takes a communicator.
    Posted call(Call call, Time start, Time end) const;

    Posted send(Time start, Time end, std::int32_t to, std::int64_t bytes = 8) const;
    Posted recv(Time start, Time end, std::int32_t from, std::int64_t bytes = 8) const;
    Posted isend(Time start, Time end, std::int32_t to, std::int64_t bytes = 8) const;
    /// The bytes show on the call that completes it.
    Posted irecv(Time start, Time end, std::int32_t from, std::int64_t bytes = 8) const;
    Posted sendrecv(Time start, Time end, std::int32_t to, std::int32_t from,
                    std::int64_t bytes = 8) const;
    Posted probe(Time start, Time end, std::int32_t from, std::int64_t bytes = 8) const;
    /// Blocking or not, with `bytes` in each direction; see Posted::root() and Posted::bytes().
    Posted collective(Call call, Time start, Time end, std::int64_t bytes = 8) const;

    /// Wait, or Waitall for several. If it never returns, the requests are `awaited`.
    Posted wait(Time start, Time end, const Requests& requests) const;
    /// A run of failed Tests; `.as(Call::Iprobe)` with no requests gives failed probes.
    Posted polls(Time start, Time end, std::int64_t repeats, Time inside,
                 const Requests& requests = {}) const;
    /// Start or Startall of requests made with `.as(Call::Send_init)` and the like. Returns the new
    /// postings, to wait for; `site` is that of the Start.
    Requests start(Time start, Time end, const Requests& persistent,
                   const std::string& site = "") const;

    Posted begin(Time time, const std::string& region) const;
    Posted end(Time time, const std::string& region) const;
    /// A begin and its end. Events of one instant keep the order in which they were added.
    void region(Time start, Time end, const std::string& name) const;
    Posted count(Time time, const std::string& counter, double amount) const;
    Posted parameter(Time time, const std::string& name, double value) const;
    Posted pause(Time time) const { return call(Call::pause, time, time); }
    Posted resume(Time time) const { return call(Call::resume, time, time); }
    Posted flush(Time start, Time end) const { return call(Call::flush, start, end); }

    /// For endings, gaps, hosts, `present` and `selected`. build() adds what follows from the
    /// events; a larger `last_ns` set here is kept.
    [[nodiscard]] RankInfo& info() const;

private:
    Posted annotation(Call call, Time time, const std::string& name) const;

    TraceBuilder* builder_;
    std::int32_t rank_;
    std::uint32_t thread_;
};

class TraceBuilder {
public:
    /// All ranks are present, on one host.
    explicit TraceBuilder(std::int32_t ranks);

    RankBuilder rank(std::int32_t rank, std::uint32_t thread = 0) { return {*this, rank, thread}; }

    // On every rank that is present.
    void init(std::int64_t start, std::int64_t end);
    void finalize(std::int64_t start, std::int64_t end);

    /// The site with this location, made on first use. "a.c:10" sets the file and line too.
    std::uint32_t site(const std::string& location, const std::string& function = "",
                       std::uint32_t caller = no_site);
    std::uint32_t comm(const std::vector<std::int32_t>& members,
                       const std::vector<std::int32_t>& remote = {});
    std::int32_t name(const std::string& text);
    /// Moves these ranks to a new host.
    void host(const std::string& name, const std::vector<std::int32_t>& ranks);
    Job& job() { return job_; }

    /// A rank that returned from Finalize has finalized, and one that called Abort has aborted.
    [[nodiscard]] std::unique_ptr<Trace> build(const engine::Sizes& sizes = tiny_sizes(),
                                               const SettleTimes& settle = {}) const;

private:
    friend class RankBuilder;
    friend class Posted;

    void on_every_rank(Call call, std::int64_t start, std::int64_t end);
    std::uint64_t new_request() { return ++requests_; }

    Job job_;
    std::deque<Draft> events_;
    std::deque<Draft> started_;  // postings that are parts of a Start
    std::uint64_t requests_ = no_request;
};

}  // namespace mpitap
