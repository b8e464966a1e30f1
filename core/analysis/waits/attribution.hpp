// Finds the causes of waits and follows the critical path. It works from notes that need nothing of
// the matcher, so that it can run beside it on another core.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "core/analysis/waits/timelines.hpp"
#include "core/analysis/waits/totals.hpp"

namespace mpitap::waits {

/// Operations are named by their slots.
struct Notes {
    static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

    struct Step {
        std::int32_t rank;
        std::uint32_t thread;
        std::uint32_t completed;  // the first operation that it completed, or none
        // How long these lists were, after its own entries and before any that it caused.
        std::uint32_t posted;
        std::uint32_t completions;
    };
    struct Completion {
        std::uint32_t first;
        std::uint32_t awaited;  // none if it did not wait; else it has the next of `charges`
    };
    struct Part {
        WaitPlace place;
        std::int64_t time_ns;
        std::int64_t moment_ns;
    };
    struct Charge {
        std::int32_t rank;
        std::int32_t cause_rank;
        std::int64_t since_ns;       // when most of the waiting began
        std::int64_t until_ns;       // when the cause came
        std::int64_t held_after_ns;  // a cause later than this held the rank up
        std::array<Part, 2> parts;   // in the completing call, and in polls
    };

    std::vector<Record> heads;  // one for each step
    std::vector<Step> steps;
    std::vector<std::uint32_t> posted;
    std::vector<Completion> completions;
    std::vector<Charge> charges;
    bool caught_up = false;  // see read_by_rank()

    void clear();
};

class alignas(64) Attribution {
public:
    Attribution(const Job& job, const Selection& selection);

    void follow(const Notes& notes);

    std::vector<WaitEntry> take_entries() { return totals_.take(); }
    Path take_path() { return timelines_.finish(); }
    [[nodiscard]] const CodeBook& codes() const { return timelines_.codes(); }

private:
    /// `before` stays held until the slot is used again, since an operation may be awaited long
    /// after its own completion.
    struct Legs {
        Leg* before = nullptr;
        Leg* completion = nullptr;
    };

    /// It holds both legs, either of which may be null.
    struct Waiting {
        Notes::Charge charge;
        Leg* call;
        Leg* cause;
    };

    void charge(const Waiting& wait);
    void charge_deferred();

    Timelines timelines_;
    std::vector<Legs> legs_;  // by slot
    WaitTotals totals_;
    bool is_wide_;
    std::deque<Waiting> deferred_;
};

}  // namespace mpitap::waits
