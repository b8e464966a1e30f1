// A small MPI that runs a random program, writes what the tracer would, and knows the true pairs.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <tuple>
#include <vector>

#include "tests/support/trace_builder.hpp"

namespace mpitap::test {

struct Simulation {
    std::int32_t ranks = 3;
    std::uint32_t threads = 1;
    bool pauses = false;
    bool gaps = false;
    bool killed = false;  // else every request is completed or cancelled in the end
};

/// Each posting has a number of its own, which it carries as its site.
class SimulatedMpi {
public:
    using Records = std::vector<Record>;

    SimulatedMpi(const Simulation& options, std::uint64_t seed)
        : options_(options), random_(seed), ranks_(options.ranks) {
        job.ranks.resize(options.ranks);
        job.comms.resize(2, {.members = RankList::first(options.ranks), .remote = {}, .name = {}});
        for (std::int32_t rank = 0; rank < options.ranks; ++rank) {
            job.ranks[rank].present = true;
            job.ranks[rank].threads = options.threads;
            ranks_[rank].free_at.resize(options.threads);
        }
        for (int step = 0; step < 500; ++step) {
            act();
        }
        if (!options.killed) {
            wind_down();
        }
    }

    Job job;
    std::map<std::uint32_t, std::uint32_t> sender_of;  // by receive or probe
    std::map<std::uint32_t, std::int64_t> ordinal_of;  // by collective call
    std::map<std::uint32_t, bool> recorded;            // by posting: whether it is a probe

    [[nodiscard]] std::unique_ptr<Trace> trace(const engine::Sizes& sizes) const {
        Job whole = job;
        whole.hosts.resize(1);
        whole.sites.resize(ids_ + 1);
        whole.duration_ns = now_ + 100;
        std::vector<Event> events;
        for (std::int32_t rank = 0; rank < options_.ranks; ++rank) {
            const std::vector<Event> own = events_of(rank);
            events.insert(events.end(), own.begin(), own.end());
            whole.ranks[rank].events = own.size();
            whole.ranks[rank].last_ns = whole.duration_ns;
        }
        whole.events = events.size();
        return trace_of(std::move(whole), events, sizes);
    }

private:
    /// In order of start.
    [[nodiscard]] std::vector<Event> events_of(std::int32_t rank) const {
        std::vector<Event> events;
        for (const auto& [thread, records] : ranks_[rank].events) {
            events.push_back(
                {records.data(), static_cast<std::uint32_t>(records.size() - 1), rank, thread});
        }
        std::stable_sort(events.begin(), events.end(), [](const Event& one, const Event& other) {
            return one->start < other->start;
        });
        return events;
    }

    struct Message {
        std::uint32_t id;
        std::uint32_t comm;
        std::int32_t source;
        std::int32_t tag;
    };
    struct Request {
        Record posting;
        std::uint32_t thread;
        bool hidden;  // posted in the current pause
        bool done;
        Record outcome;
    };
    using Channel = std::tuple<Part, std::uint32_t, std::int32_t, std::int32_t>;
    struct Rank {
        std::deque<std::pair<std::uint32_t, Records>> events;
        std::vector<std::int64_t> free_at;
        std::deque<Message> in_flight;
        std::deque<Message> unexpected;
        std::vector<Request> requests;
        std::int64_t collectives = 0;
        bool paused = false;
        bool losing = false;
        std::map<Channel, std::int64_t> skipped;
        Records ended_in_pause;
    };

    int pick(int count) { return static_cast<int>(random_() % count); }
    Rank& self() { return ranks_[rank_]; }

    static bool fits(const Record& receive, const Message& message) {
        return receive.comm == message.comm &&
               (receive.peer == any || receive.peer == message.source) &&
               (receive.tag == any || receive.tag == message.tag);
    }

    void act() {
        now_ += 10;
        rank_ = pick(options_.ranks);
        thread_ = pick(static_cast<int>(options_.threads));
        if (self().free_at[thread_] > now_) {
            return;
        }
        const int choice = pick(100);
        if (choice < 25) {
            send();
        } else if (choice < 50) {
            receive();
        } else if (choice < 68) {
            deliver();
        } else if (choice < 84) {
            complete();
        } else if (choice < 88) {
            cancel();
        } else if (choice < 94) {
            collective();
        } else if (options_.pauses) {
            toggle_pause();
        } else if (options_.gaps && (self().losing || choice == 99)) {
            toggle_gap();
        }
    }

    /// The call takes effect now, at some point between its start and its end.
    void emit(Records records, bool even_if_paused = false) {
        std::int64_t& free_at = self().free_at[thread_];
        records.front().start = std::max(free_at, now_ - pick(60));
        free_at = records.front().end = now_ + (options_.threads > 1 ? pick(40) : pick(5));
        if ((!self().paused || even_if_paused) && !self().losing) {
            if (records.front().site != no_site) {
                recorded[records.front().site] = records.front().call == Call::Probe;
            }
            self().events.emplace_back(thread_, std::move(records));
        }
    }
    Record posting(Call call) {
        ++ids_;
        return {.request = info(call).is_nonblocking() ? ids_ : no_request,
                .peer = pick(options_.ranks),
                .tag = pick(2),
                .comm = pick(4) == 0 ? 1U : 0U,
                .site = ids_,
                .call = call};
    }
    Request& open(const Record& head, bool done) {
        self().requests.push_back({head,
                                   thread_,
                                   self().paused,
                                   done,
                                   {.request = head.request, .part = Part::completed}});
        return self().requests.back();
    }
    void count_if_paused(Part part, const Record& record) {
        if (self().paused) {
            ++self().skipped[{part, record.comm, record.peer, record.tag}];
        }
    }
    void arrive(Record& outcome, std::uint32_t receive, const Message& message) {
        sender_of[receive] = message.id;
        outcome.comm = message.comm;
        outcome.peer = message.source;
        outcome.tag = message.tag;
    }

    void send() {
        const Record head = posting(pick(2) == 0 ? Call::Send : Call::Isend);
        ranks_[head.peer].in_flight.push_back({head.site, head.comm, rank_, head.tag});
        if (head.call == Call::Isend) {
            open(head, true);
        }
        count_if_paused(Part::skipped_sends, head);
        emit({head});
    }

    void receive() {
        Record head = posting(
            std::array{Call::Irecv, Call::Irecv, Call::Recv, Call::Probe, Call::Mprobe}[pick(5)]);
        head.peer = pick(4) == 0 ? any : head.peer;
        head.tag = pick(4) == 0 ? any : head.tag;
        std::deque<Message>& queue = self().unexpected;
        const auto message = std::find_if(queue.begin(), queue.end(),
                                          [&](const Message& each) { return fits(head, each); });
        const bool found = message != queue.end();
        if (head.call == Call::Irecv) {
            Request& request = open(head, found);
            if (found) {
                arrive(request.outcome, head.site, *message);
            }
        } else if (found) {
            arrive(head, head.site, *message);
        } else {
            return;
        }
        if (found && head.call != Call::Probe) {
            queue.erase(message);
        }
        if (head.call == Call::Recv || head.call == Call::Mprobe) {
            count_if_paused(Part::skipped_receives, head);
        }
        emit({head});
    }

    void deliver() {
        for (int count = 0; count < 2 && !self().in_flight.empty(); ++count) {
            const Message message = self().in_flight.front();
            self().in_flight.pop_front();
            const auto taker = std::find_if(
                self().requests.begin(), self().requests.end(),
                [&](const Request& each) { return !each.done && fits(each.posting, message); });
            if (taker == self().requests.end()) {
                self().unexpected.push_back(message);
            } else {
                taker->done = true;
                arrive(taker->outcome, taker->posting.site, message);
            }
        }
    }

    void complete(bool all = false) {
        Records wait{{.call = Call::Waitall}};
        std::erase_if(self().requests, [&](const Request& request) {
            if (!request.done || request.thread != thread_ || (!all && pick(2) == 0)) {
                return false;
            }
            wait.push_back(request.outcome);
            if (self().paused && !request.hidden) {
                self().ended_in_pause.push_back(request.outcome);
            } else if (request.posting.call == Call::Irecv &&
                       !request.outcome.is(flags::cancelled)) {
                count_if_paused(Part::skipped_receives, request.outcome);
            }
            return true;
        });
        std::shuffle(wait.begin() + 1, wait.end(), random_);
        emit(wait);
    }

    void cancel(bool all = false) {
        for (Request& request : self().requests) {
            if (request.posting.call == Call::Irecv && request.thread == thread_ &&
                (all || pick(4) == 0)) {
                request.outcome.flags |= request.done ? 0 : flags::cancelled;
                request.done = true;
                emit({{.call = Call::Cancel},
                      {.request = request.posting.request, .part = Part::subject}});
                now_ = std::max(now_, self().free_at[thread_]);
            }
        }
    }

    /// Non-blocking, so that no rank has to wait; from one thread, as MPI demands.
    void collective() {
        if (thread_ == 0) {
            Record head = posting(Call::Ibarrier);
            head.peer = head.tag = absent;
            head.comm = world_comm;
            ordinal_of[head.site] = self().collectives++;
            open(head, true);
            count_if_paused(Part::skipped_collectives, head);
            emit({head});
        }
    }

    void toggle_pause() {
        Records records{{.call = self().paused ? Call::resume : Call::pause}};
        records.insert(records.end(), self().ended_in_pause.begin(), self().ended_in_pause.end());
        for (const auto& [channel, count] : self().skipped) {
            const auto [part, comm, peer, tag] = channel;
            records.push_back(
                {.sent_bytes = count, .peer = peer, .tag = tag, .comm = comm, .part = part});
        }
        for (Request& request : self().requests) {
            if (std::exchange(request.hidden, false) && request.posting.call == Call::Irecv) {
                const Record& posted = request.posting;
                records.push_back({.sent_bytes = 1,
                                   .request = posted.request,
                                   .peer = posted.peer,
                                   .tag = posted.tag,
                                   .comm = posted.comm,
                                   .part = Part::skipped_receives});
            }
        }
        self().skipped.clear();
        self().ended_in_pause.clear();
        emit(records, true);
        self().paused = !self().paused;
    }

    void toggle_gap() {
        std::vector<Gap>& gaps = job.ranks[rank_].gaps;
        if (self().losing) {
            gaps.back().to_ns = self().free_at[0] = now_;
        } else {
            gaps.push_back({0, self().free_at[0], never, {}});
        }
        self().losing = !self().losing;
    }

    void wind_down() {
        for (rank_ = 0; rank_ < options_.ranks; ++rank_) {
            for (thread_ = 0; thread_ < options_.threads; ++thread_) {
                now_ += 100;
                if (self().paused) {
                    toggle_pause();
                    now_ += 100;
                }
                cancel(true);
                now_ += 100;
                complete(true);
            }
        }
    }

    Simulation options_;
    std::mt19937_64 random_;
    std::vector<Rank> ranks_;
    std::int64_t now_ = 100;
    std::int32_t rank_ = 0;
    std::uint32_t thread_ = 0;
    std::uint32_t ids_ = 0;
};

}  // namespace mpitap::test
