// What each thread did last, and what a hang can depend on that has no links.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "core/index/region_tree.hpp"
#include "core/model/job.hpp"
#include "core/model/record.hpp"

namespace mpitap::diagnose {

struct UnfinishedCall {
    Record head;
    std::vector<std::uint64_t> awaited;

    auto fields() { return std::tie(head, awaited); }
};

/// Where a stretch of its MPI calls leaves a thread.
struct ThreadEnd {
    std::optional<Record> last;         // the latest call that returned, polls aside
    std::vector<UnfinishedCall> open;   // several if it is in a callback; the innermost last
    std::vector<UnfinishedCall> polls;  // the latest runs of failed polls, if no call followed
    std::int64_t polling_since_ns = 0;
    double poll_count = 0;
    // Whether those of earlier stretches are over.
    bool ends_open = false;
    bool ends_polls = false;

    void feed(const Event& event);
    void append(ThreadEnd later);

    auto fields() {
        return std::tie(last, open, polls, polling_since_ns, poll_count, ends_open, ends_polls);
    }
};

/// Whether all members of a window or file must make this call, and may wait for each other in it.
bool is_collective_on_object(Call call);

/// One rank's calls in one chunk.
struct RankCalls {
    std::int32_t rank = 0;
    std::map<std::uint32_t, ThreadEnd> threads;
    bool finalizes = false;
    bool is_lost = false;
    // At the chunk's end.
    bool is_paused = false;
    bool has_paused = false;
    std::map<std::uint32_t, index::RegionId> regions;  // by thread; only at the trace's end
    // By communicator, window or file.
    std::map<std::uint32_t, std::uint64_t> calls_on;
    std::map<std::uint32_t, std::vector<std::int32_t>> neighbours;
    std::vector<std::uint32_t> freed;

    /// An MPI call.
    void feed(const Event& event);

    auto fields() {
        return std::tie(rank, threads, finalizes, is_lost, is_paused, has_paused, regions, calls_on,
                        neighbours, freed);
    }
};

class LastCalls {
public:
    explicit LastCalls(const Job& job) : job_(job), ranks_(job.ranks.size()) {}

    /// In order of time. Chunks without loose ends may be left out.
    void append(RankCalls later);

    /// The threads of the rank that made a call.
    [[nodiscard]] const std::map<std::uint32_t, ThreadEnd>& threads_of(std::int32_t rank) const {
        return ranks_[rank].threads;
    }
    [[nodiscard]] index::RegionId region_of(std::int32_t rank, std::uint32_t thread) const;
    [[nodiscard]] bool is_paused(std::int32_t rank) const { return ranks_[rank].is_paused; }
    [[nodiscard]] bool entered_finalize(std::int32_t rank) const { return ranks_[rank].finalizes; }
    [[nodiscard]] bool is_end_lost(std::int32_t rank) const {
        return job_.ranks[rank].end_lost || ranks_[rank].is_lost;
    }
    /// Whether the trace holds every call of the rank.
    [[nodiscard]] bool is_whole(std::int32_t rank) const;

    /// How many collective calls on a window or file the rank has entered.
    [[nodiscard]] std::uint64_t calls_on(std::uint32_t object, std::int32_t rank) const;
    /// Those that it receives from in a neighbourhood collective; null if they are not known.
    [[nodiscard]] const std::vector<std::int32_t>* neighbours(std::uint32_t comm,
                                                              std::int32_t rank) const;

private:
    struct Object {
        std::map<std::int32_t, std::uint64_t> calls;  // by rank
        std::int32_t freed_by = 0;
    };

    const Job& job_;
    std::vector<RankCalls> ranks_;  // without `calls_on` and `freed`
    std::map<std::uint32_t, Object> objects_;
};

}  // namespace mpitap::diagnose
