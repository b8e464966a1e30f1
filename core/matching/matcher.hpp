// The one streaming matcher: pairs sends with receives and gathers the members of collectives.
// The rules are in docs/waits.md. To run analyses over a trace, see core/analysis/analysis.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/matching/operation.hpp"
#include "core/model/trace.hpp"

namespace mpitap::matching {

/// Which callbacks a listener wants; the others cost it nothing.
namespace hears {
inline constexpr unsigned steps = 1;
inline constexpr unsigned messages = 2;  // on_message and on_unmatched
inline constexpr unsigned collectives = 4;
inline constexpr unsigned completions = 8;
}  // namespace hears

/// Told about all ranks and times, whatever the user selected. Apart from on_step(), calls come
/// as soon as the answer is certain, so in no particular order; whatever is still open comes
/// during Matcher::finish(). Arguments are valid only during the call.
class Listener {
public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    virtual ~Listener() = default;

    /// A mask of `hears`.
    [[nodiscard]] virtual unsigned wants() const = 0;

    /// Every event, in the order fed, before anything else is said of its operations.
    virtual void on_step(const Step& /*step*/) {}
    /// A certain pair, once both have ended. At the finish either may still be open.
    virtual void on_message(const Operation& /*send*/, const Operation& /*receive*/) {}
    /// A send or receive that gets no on_message() and was not cancelled; `match` says why.
    virtual void on_unmatched(const Operation& /*operation*/) {}
    /// Once all the members that will be seen have ended.
    virtual void on_collective(const Collective& /*collective*/) {}
    /// The operations that one call ended or is blocked on, once each has its `match`. Every
    /// operation comes here exactly once: requests left open come singly, at the finish.
    virtual void on_completion(Operations /*operations*/) {}
};

/// Operations by how matching ended, among those posted within the selection.
struct MatchCounts {
    struct Tally {
        std::uint64_t matched = 0;
        std::uint64_t unmatched = 0;
        std::uint64_t unrecorded = 0;
        std::uint64_t ambiguous = 0;
        std::uint64_t mismatched = 0;
        std::uint64_t overflow = 0;
    };
    Tally sends;
    Tally receives;
    Tally collectives;  // one for each member

    /// A sentence for each reason that left something without a partner.
    [[nodiscard]] std::vector<std::string> notices() const;
};

class Matcher {
public:
    /// Above this many operations in flight, ranks that hoard them lose some as Match::overflow.
    static constexpr std::size_t default_capacity = std::size_t{1} << 20U;

    /// Of `job` it reads comms and each rank's present, selected, threads, gaps and late_outcomes.
    /// The job and the listeners must outlive it.
    /// `selection` sets `selected` and narrows the counts.
    Matcher(const Job& job, std::span<Listener* const> listeners, const Selection& selection = {},
            std::size_t capacity = default_capacity);
    Matcher(const Matcher&) = delete;
    Matcher& operator=(const Matcher&) = delete;
    ~Matcher();

    /// Each rank's events must come in order of start, from its first. Ranks may interleave in
    /// any way and their clocks need not agree; that costs only memory. To feed a sample, leave out
    /// whole channels or communicators, stop early, or stand in for what is left out with a resume
    /// event and its counts.
    void feed(std::span<const Event> events);
    /// Reports all that is still open.
    MatchCounts finish();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace mpitap::matching
