// Waiting time by where it was spent and who caused it, in bounded memory.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "core/analysis/waits/code.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::waits {

/// A call that waits, on any rank.
struct WaitPlace {
    std::uint32_t site = no_site;
    Call call = Call::flush;
    timeline::WaitKind kind = timeline::WaitKind::late_sender;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const WaitPlace&) const = default;
};

struct WaitKey {
    WaitPlace place;
    std::int32_t rank = 0;
    Culprit cause;  // no rank for the rest, where there were too many to keep apart
    Culprit origin;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const WaitKey&) const = default;
};

struct WaitTotal {
    std::int64_t time_ns = 0;
    std::int64_t waits = 0;
    double squares = 0;
    std::int64_t longest_ns = 0;
    std::int64_t moment_ns = 0;  // when the longest began

    void add(const WaitTotal& other) {
        time_ns += other.time_ns;
        waits += other.waits;
        squares += other.squares;
        if (other.longest_ns > longest_ns) {
            longest_ns = other.longest_ns;
            moment_ns = other.moment_ns;
        }
    }
};

using WaitEntry = std::pair<WaitKey, WaitTotal>;

class WaitTotals {
public:
    void add(const WaitKey& key, std::int64_t time_ns, std::int64_t moment_ns);
    /// In order of their keys. It leaves nothing behind.
    std::vector<WaitEntry> take();

private:
    struct KeyHash {
        std::size_t operator()(const WaitKey& key) const;
    };

    void keep_largest(std::size_t count);

    tsl::robin_map<WaitKey, WaitTotal, KeyHash> totals_;
    std::size_t with_cause_ = 0;
};

}  // namespace mpitap::waits
