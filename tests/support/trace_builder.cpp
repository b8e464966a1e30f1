#include "tests/support/trace_builder.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "merge/engine/import.hpp"

namespace mpitap {
namespace {

/// How `head`, a wait, test or start, shows one of its requests.
Record part_for(const Record& head, const Draft& posting) {
    const Record& posted = posting.records.front();
    if (info(head.call).kind == Kind::start) {
        Record part = posted;
        part.start = part.end = 0;
        part.part = Part::started;
        return part;
    }
    if (!head.returned() || head.is(flags::folded)) {
        return {.request = posted.request, .part = Part::awaited};
    }
    Record part = posting.arrival;
    if (part.is(flags::cancelled)) {
        part = {.flags = flags::cancelled};
    }
    part.request = posted.request;
    part.part = Part::completed;
    return part;
}

void note_event(const Draft& draft, Job& job) {
    const Record& head = draft.records.front();
    RankInfo& rank = job.ranks.at(draft.rank);
    rank.first_ns = rank.events++ == 0 ? head.start : rank.first_ns;
    rank.last_ns = std::max(rank.last_ns, head.returned() ? head.end : head.start);
    rank.threads = std::max(rank.threads, draft.thread + 1);
    if (info(head.call).kind == Kind::finalize && head.returned()) {
        rank.termination.ending = Ending::finalized;
    } else if (head.call == Call::Abort) {
        rank.termination = {Ending::aborted, head.tag};
    }
    job.duration_ns = std::max(job.duration_ns, rank.last_ns);
    ++job.events;
}

}  // namespace

Posted Posted::at(const std::string& location) const {
    head().site = builder_->site(location);
    return *this;
}

Posted Posted::as(Call call) const {
    head().call = call;
    if (!info(call).is_nonblocking()) {
        head().request = no_request;
    } else if (head().request == no_request) {
        head().request = builder_->new_request();
    }
    return *this;
}

Posted Posted::tag(std::int32_t tag) const {
    for (Record& record : draft_->records) {
        record.tag = tag;
    }
    if (draft_->arrival.peer != absent && tag != any) {
        draft_->arrival.tag = tag;
    }
    return *this;
}

Posted Posted::on(std::uint32_t comm) const {
    for (Record& record : draft_->records) {
        record.comm = comm;
    }
    if (draft_->arrival.peer != absent) {
        draft_->arrival.comm = comm;
    }
    return *this;
}

Posted Posted::root(std::int32_t rank) const {
    head().peer = rank;
    return *this;
}

Posted Posted::op(Op op) const {
    head().op = op;
    return *this;
}

Posted Posted::bytes(std::int64_t sent, std::int64_t received) const {
    head().sent_bytes = sent;
    head().received_bytes = received;
    return *this;
}

Posted Posted::arrives_from(std::int32_t source, std::int32_t tag) const {
    draft_->arrival.comm = head().comm;
    draft_->arrival.peer = source;
    draft_->arrival.tag = tag;
    return *this;
}

Posted Posted::cancelled() const {
    draft_->arrival.flags |= flags::cancelled;
    return *this;
}

Posted Posted::nested() const {
    head().flags |= flags::nested;
    return *this;
}

Posted Posted::failed() const {
    head().failure = Failure::first_class;
    return *this;
}

Posted Posted::with(const Record& part) const {
    draft_->records.push_back(part);
    return *this;
}

Posted RankBuilder::call(Call call, Time start, Time end) const {
    Record head{.start = start, .end = end};
    head.comm = mpitap::info(call).has(roles::comm) ? world_comm : no_comm;
    builder_->events_.push_back({{}, rank_, thread_, {head}, {}});
    return Posted(*builder_, builder_->events_.back()).as(call);
}

Posted RankBuilder::send(Time start, Time end, std::int32_t to, std::int64_t bytes) const {
    return call(Call::Send, start, end).root(to).tag(0).bytes(bytes, absent);
}

Posted RankBuilder::recv(Time start, Time end, std::int32_t from, std::int64_t bytes) const {
    const std::int64_t arrived = end == never ? absent : bytes;
    return call(Call::Recv, start, end).root(from).tag(0).bytes(absent, arrived);
}

Posted RankBuilder::isend(Time start, Time end, std::int32_t to, std::int64_t bytes) const {
    return send(start, end, to, bytes).as(Call::Isend);
}

Posted RankBuilder::irecv(Time start, Time end, std::int32_t from, std::int64_t bytes) const {
    const Posted posted = call(Call::Irecv, start, end).root(from).tag(0).arrives_from(from);
    builder_->events_.back().arrival.received_bytes = bytes;
    return posted;
}

Posted RankBuilder::sendrecv(Time start, Time end, std::int32_t to, std::int32_t from,
                             std::int64_t bytes) const {
    return send(start, end, to, bytes)
        .as(Call::Sendrecv)
        .with({.received_bytes = end == never ? absent : bytes,
               .peer = from,
               .tag = 0,
               .comm = world_comm,
               .part = Part::receive_half});
}

Posted RankBuilder::probe(Time start, Time end, std::int32_t from, std::int64_t bytes) const {
    return recv(start, end, from, bytes).as(Call::Probe);
}

Posted RankBuilder::collective(Call call, Time start, Time end, std::int64_t bytes) const {
    const Posted posted = this->call(call, start, end);
    return mpitap::info(call).kind == Kind::barrier ? posted : posted.bytes(bytes, bytes);
}

Posted RankBuilder::wait(Time start, Time end, const Requests& requests) const {
    const Posted posted = call(requests.size() == 1 ? Call::Wait : Call::Waitall, start, end);
    for (const Posted& request : requests) {
        builder_->events_.back().requests.push_back(&request.draft());
    }
    return posted;
}

Posted RankBuilder::polls(Time start, Time end, std::int64_t repeats, Time inside,
                          const Requests& requests) const {
    const Posted posted = wait(start, end, requests).bytes(repeats, inside);
    posted.head().flags |= flags::folded;
    return posted.as(requests.size() > 1 ? Call::Testall : Call::Test);
}

RankBuilder::Requests RankBuilder::start(Time start, Time end, const Requests& persistent,
                                         const std::string& site) const {
    Requests postings;
    for (const Posted& made : persistent) {
        builder_->started_.push_back(made.draft());
        postings.emplace_back(*builder_, builder_->started_.back());
        postings.back().head().request = builder_->new_request();
    }
    wait(start, end, postings).as(postings.size() == 1 ? Call::Start : Call::Startall).at(site);
    return postings;
}

Posted RankBuilder::annotation(Call call, Time time, const std::string& name) const {
    return this->call(call, time, time).tag(builder_->name(name));
}

Posted RankBuilder::begin(Time time, const std::string& region) const {
    return annotation(Call::region_begin, time, region);
}

Posted RankBuilder::end(Time time, const std::string& region) const {
    return annotation(Call::region_end, time, region);
}

void RankBuilder::region(Time start, Time end, const std::string& name) const {
    begin(start, name);
    this->end(end, name);
}

Posted RankBuilder::count(Time time, const std::string& counter, double amount) const {
    return annotation(Call::counter, time, counter)
        .bytes(std::bit_cast<std::int64_t>(amount), absent);
}

Posted RankBuilder::parameter(Time time, const std::string& name, double value) const {
    return count(time, name, value).as(Call::parameter);
}

RankInfo& RankBuilder::info() const { return builder_->job_.ranks.at(rank_); }

TraceBuilder::TraceBuilder(std::int32_t ranks) {
    job_.id = "hand-built";
    job_.command = {"./app"};
    job_.ranks.resize(ranks);
    for (RankInfo& rank : job_.ranks) {
        rank.present = true;
    }
    job_.hosts.emplace_back().name = "host0";
    job_.sites.emplace_back();
    job_.comms.emplace_back().members = RankList::first(ranks);
}

void TraceBuilder::on_every_rank(Call call, std::int64_t start, std::int64_t end) {
    for (std::size_t number = 0; number < job_.ranks.size(); ++number) {
        if (job_.ranks[number].present) {
            rank(static_cast<std::int32_t>(number)).call(call, start, end);
        }
    }
}

void TraceBuilder::init(std::int64_t start, std::int64_t end) {
    on_every_rank(Call::Init, start, end);
}

void TraceBuilder::finalize(std::int64_t start, std::int64_t end) {
    on_every_rank(Call::Finalize, start, end);
}

std::uint32_t TraceBuilder::site(const std::string& location, const std::string& function,
                                 std::uint32_t caller) {
    for (std::uint32_t index = 0; index < job_.sites.size(); ++index) {
        const Site& known = job_.sites[index];
        if (known.location == location && (caller == no_site || known.caller == caller)) {
            return index;
        }
    }
    Site& made = job_.sites.emplace_back();
    made.location = location;
    made.function = function;
    made.caller = caller;
    if (const std::size_t colon = location.rfind(':'); colon != std::string::npos) {
        made.file = location.substr(0, colon);
        made.line = std::strtoul(&location[colon + 1], nullptr, 10);
    }
    return job_.sites.size() - 1;
}

std::uint32_t TraceBuilder::comm(const std::vector<std::int32_t>& members,
                                 const std::vector<std::int32_t>& remote) {
    job_.comms.push_back(
        {CommKind::communicator, world_comm, RankList(members), RankList(remote), ""});
    return job_.comms.size() - 1;
}

std::int32_t TraceBuilder::name(const std::string& text) {
    const auto index = std::find(job_.names.begin(), job_.names.end(), text) - job_.names.begin();
    if (index == std::ssize(job_.names)) {
        job_.names.push_back(text);
    }
    return static_cast<std::int32_t>(index);
}

void TraceBuilder::host(const std::string& name, const std::vector<std::int32_t>& ranks) {
    for (const std::int32_t rank : ranks) {
        job_.ranks.at(rank).host = job_.hosts.size();
    }
    job_.hosts.emplace_back().name = name;
}

std::unique_ptr<Trace> TraceBuilder::build(const engine::Sizes& sizes,
                                           const SettleTimes& settle) const {
    std::vector<const Draft*> order;
    std::size_t records = 0;
    for (const Draft& draft : events_) {
        order.push_back(&draft);
        records += draft.records.size() + draft.requests.size();
    }
    std::stable_sort(order.begin(), order.end(), [](const Draft* a, const Draft* b) {
        return std::tie(a->records.front().start, a->rank, a->thread) <
               std::tie(b->records.front().start, b->rank, b->thread);
    });
    Job job = job_;
    Batch batch;
    batch.records.reserve(records);  // events point into it
    for (const Draft* draft : order) {
        const std::size_t first = batch.records.size();
        batch.records.insert(batch.records.end(), draft->records.begin(), draft->records.end());
        for (const Draft* posting : draft->requests) {
            batch.records.push_back(part_for(draft->records.front(), *posting));
        }
        const auto parts = static_cast<std::uint32_t>(batch.records.size() - first - 1);
        batch.events.push_back({&batch.records[first], parts, draft->rank, draft->thread});
        note_event(*draft, job);
    }
    return trace_of(std::move(job), batch.events, sizes, settle);
}

engine::Sizes tiny_sizes(std::uint64_t records) {
    return {.least_slice = records,
            .slice = records,
            .slice_per_rank = 0,
            .chunk = (records + 1) / 2,
            .block = records,
            .bucket = 4 * records,
            .patience = records};
}

std::unique_ptr<Trace> trace_of(Job job, std::span<const Event> events, const engine::Sizes& sizes,
                                const SettleTimes& settle) {
    const discover::Workspace workspace(std::filesystem::temp_directory_path());
    engine::Import import(workspace, sizes);
    import.add(events);
    engine::MergeWork work = import.finish(std::move(job));
    work.settle_times = settle;
    engine::write_trace(work, alone());
    return std::make_unique<Trace>(File(work.output));
}

}  // namespace mpitap
