// What each thread did last, and what a hang can depend on that the matcher does not follow.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/model/job.hpp"
#include "core/timeline/per_thread.hpp"

namespace mpitap::diagnose {

struct UnfinishedCall {
    Record head;
    std::vector<std::uint64_t> awaited;
};

struct ThreadEnd {
    std::optional<Record> last;         // the latest call that returned, polls aside
    std::vector<UnfinishedCall> open;   // several if it is in a callback; the innermost last
    std::vector<UnfinishedCall> polls;  // the latest runs of failed polls, if no call followed
    std::int64_t polling_since_ns = 0;
    double poll_count = 0;
};

/// Whether all members of a window or file must make this call, and may wait for each other in it.
bool is_collective_on_object(Call call);

class LastCalls {
public:
    explicit LastCalls(const Job& job);

    void feed(const Event& event);

    [[nodiscard]] const ThreadEnd* find(std::int32_t rank, std::uint32_t thread) const {
        return threads_.find(rank, thread);
    }
    /// The threads of the rank that made a call.
    [[nodiscard]] const std::vector<std::uint32_t>& threads_of(std::int32_t rank) const {
        return ranks_[rank].threads;
    }
    [[nodiscard]] bool is_paused(std::int32_t rank) const { return ranks_[rank].paused; }
    [[nodiscard]] bool entered_finalize(std::int32_t rank) const { return ranks_[rank].finalizing; }
    /// Whether the trace holds every call of the rank.
    [[nodiscard]] bool is_whole(std::int32_t rank) const { return ranks_[rank].whole; }

    /// How many collective calls on a window or file the rank has entered.
    [[nodiscard]] std::uint64_t calls_on(std::uint32_t object, std::int32_t rank) const;
    /// Those that it receives from in a neighbourhood collective; null if they are not known.
    [[nodiscard]] const std::vector<std::int32_t>* neighbours(std::uint32_t comm,
                                                              std::int32_t rank) const;

private:
    struct Rank {
        std::vector<std::uint32_t> threads;
        bool paused = false;
        bool finalizing = false;
        bool whole = true;
    };
    struct Object {
        std::map<std::int32_t, std::uint64_t> calls;  // by rank
        std::int32_t freed_by = 0;
    };

    void follow_objects(const Event& event);

    const Job& job_;
    timeline::PerThread<ThreadEnd> threads_;
    std::vector<Rank> ranks_;
    std::map<std::uint32_t, Object> objects_;
    std::map<std::pair<std::uint32_t, std::int32_t>, std::vector<std::int32_t>> neighbours_;
};

}  // namespace mpitap::diagnose
