// The past of all threads, as far as it can still matter.
//
// The critical path is defined backwards, but the trace is read forwards. So every thread carries
// the path that would be critical if it finished last: a chain of legs, which a wait redirects to
// the chain of the rank that caused it. Chains that nobody leads to any more are freed, and long
// ones without a fork are summed up, so memory does not grow with the trace.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/analysis/waits/path.hpp"
#include "core/matching/pool.hpp"
#include "core/model/trace.hpp"

namespace mpitap::waits {

/// One call of a thread, and its work until the next.
struct Leg {
    Leg* parent = nullptr;  // before it on the path
    /// The thread's latest earlier leg with a longer call or stretch. These links lead straight to
    /// whatever took most of any recent interval.
    Leg* longer = nullptr;
    std::int64_t start = 0;
    std::int64_t call_end = 0;
    std::int64_t end = 0;         // once it is closed
    std::int64_t path_start = 0;  // where the path enters it: the end of `parent`
    CodeBook::Ids codes{};
    Culprit origin{};  // if its call mostly waited: for whom, at the head of the chain of waits
    std::int32_t rank = 0;
    std::uint32_t summary = 0;   // if not 0, on the path it stands for that one
    std::uint32_t holders = 0;   // threads and operations
    std::uint32_t children = 0;  // legs whose parent it is
    std::uint32_t shorter = 0;   // legs that have it as `longer`
    bool call_selected = true;
    bool stretch_selected = true;

    [[nodiscard]] std::int64_t length() const { return std::max(call_end - start, end - call_end); }
};

struct Blame {
    Culprit cause;   // what the awaited rank mostly did
    Culprit origin;  // the same, unless that was to wait: then whom for, and so on
};

class History {
public:
    /// Only time within the window counts on the path.
    History(const Job& job, Window window);

    /// A new leg after `previous`, which may be null. The caller's hold passes to it.
    Leg* follow(Leg* previous, std::int32_t rank, std::int64_t start, std::int64_t call_end) {
        Leg* leg = legs_.make();
        leg->parent = leg->longer = previous;
        leg->start = leg->path_start = start;
        leg->call_end = leg->end = call_end;
        leg->rank = rank;
        leg->holders = 1;
        if (previous != nullptr) {
            ++previous->children;
            ++previous->shorter;
            --previous->holders;
        }
        return leg;
    }
    void close(Leg& leg, std::int64_t end, CodeBook::Ids codes) {
        leg.end = end;
        leg.codes = codes;
        Leg* longer = leg.longer;
        while (longer != nullptr && longer->length() <= leg.length()) {
            longer = longer->longer;
        }
        if (longer != leg.longer) {
            if (longer != nullptr) {
                ++longer->shorter;
            }
            drop_longer(std::exchange(leg.longer, longer));
        }
    }

    static Leg* hold(Leg* leg) {
        if (leg != nullptr) {
            ++leg->holders;
        }
        return leg;
    }
    void release(Leg* leg) {
        if (leg != nullptr && --leg->holders == 0 && leg->children == 0) {
            leave_path(leg);
        }
    }

    /// The call of `waiter` went on only once `cause` had ended.
    void redirect(Leg& waiter, Leg& cause);
    /// What the thread of `last` mostly did from `since` to the end of that leg.
    static Blame blame(const Leg& last, std::int64_t since);

    /// Call it now and then.
    void tidy() {
        if (legs_.in_use() >= tidy_at_) {
            sum_chains();
        }
    }
    [[nodiscard]] Path path_to(const Leg* last) const;

private:
    void drop_longer(Leg* leg) {
        while (leg != nullptr && --leg->shorter == 0 && leg->holders == 0 && leg->children == 0) {
            legs_.free(leg);
            leg = leg->longer;
        }
    }
    void drop_parent(Leg* parent) {
        if (parent != nullptr && --parent->children == 0 && parent->holders == 0) {
            leave_path(parent);
        }
    }
    void leave_path(Leg* leg);
    void sum_chains();
    void sum_chain();
    void add_to(Path& path, const Leg& leg) const;

    Window window_;
    std::int64_t resolution_ns_;
    matching::Pool<Leg> legs_;
    std::size_t tidy_at_;
    std::vector<std::unique_ptr<Path>> summaries_{1};
    std::vector<std::uint32_t> free_summaries_;
    std::vector<Leg*> chain_;
};

}  // namespace mpitap::waits
