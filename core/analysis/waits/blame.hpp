// Finds the cause and the origin of each wait.
//
// Most waits are explained by their own slice. For one that a slice's edge cuts, each slice offers
// the longest thing that it saw the partner do, and the longest of those is the cause.
#pragma once

#include <cstdint>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/analysis/waits/totals.hpp"

namespace mpitap::waits {

/// A wait comes after any that it has its origin from.
struct WaitId {
    std::int64_t ready_ns = 0;
    std::int64_t start = 0;
    ThreadId thread;

    [[nodiscard]] bool is_known() const { return thread.rank != absent; }
    [[nodiscard]] std::uint64_t hash() const {
        return hash_of(ready_ns, start, thread.rank, thread.number);
    }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const WaitId&) const = default;
};

/// Of a call or a stretch within a wait. Of two that are equally long, the later is the cause.
struct Extent {
    std::int64_t length_ns = -1;
    std::int64_t end_ns = 0;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const Extent&) const = default;
};

/// What one slice knows of a wait that is cut.
struct CutWait {
    WaitId id;
    WaitKey key;
    WaitId via;  // the cut wait whose origin it shares, if any
    Extent extent;
    std::int64_t time_ns = 0;
    std::int64_t moment_ns = 0;
    bool begins_here = false;
};

/// Whole waits that share the origin of a cut one.
struct Follower {
    WaitId via;
    WaitKey key;

    [[nodiscard]] std::uint64_t hash() const { return hash_of(via.hash(), key.hash()); }
    bool operator==(const Follower&) const = default;
};

/// What a slice could not settle alone.
struct Unsettled {
    std::vector<CutWait> waits;  // by id
    ValueMap<Follower, WaitTotal> followers;

    auto fields() { return std::tie(waits, followers); }
};

Unsettled blame(Graph& graph, const index::Outline& outline, Window window, WaitTotals& totals);

/// The cut waits whose beginning has not been reached yet.
class OpenWaits {
public:
    /// From the last slice to the first.
    void read(const Unsettled& slice, WaitTotals& totals);
    /// Settles those that began in a lost part of the file.
    void finish(WaitTotals& totals);

private:
    struct Open {
        CutWait wait;
        ValueMap<WaitKey, WaitTotal> followers;
    };

    void settle(Open& open, WaitTotals& totals);

    std::unordered_map<WaitId, Open, OwnHash> open_;
};

}  // namespace mpitap::waits
