#include "core/analysis/waits/totals.hpp"

#include <algorithm>

namespace mpitap::waits {
namespace {

/// In a wide job any rank may come last to a collective, and the pairs grow as ranks squared.
constexpr std::size_t most_with_cause = std::size_t{3} << 16U;
constexpr std::size_t most_shown = std::size_t{1} << 16U;

}  // namespace

std::size_t WaitTotals::KeyHash::operator()(const WaitKey& key) const {
    const std::uint64_t where = pair_key(key.place.site, key.rank);
    return IntegerHash{}(IntegerHash{}(where) + static_cast<std::uint64_t>(key.place.kind) +
                         CulpritHash{}(key.cause) + 3 * CulpritHash{}(key.origin));
}

void WaitTotals::add(const WaitKey& key, std::int64_t time_ns, std::int64_t moment_ns) {
    const auto time = static_cast<double>(time_ns);
    const WaitTotal one{time_ns, 1, time * time, time_ns, moment_ns};
    const auto [entry, added] = totals_.try_emplace(key, one);
    if (!added) {
        entry.value().add(one);
    } else if (++with_cause_ > most_with_cause) {
        keep_largest(most_with_cause / 2);
    }
}

/// The others lose their cause, and keep their time.
void WaitTotals::keep_largest(std::size_t count) {
    std::vector<std::int64_t> times;
    for (const auto& [key, total] : totals_) {
        if (key.cause.rank != absent) {
            times.push_back(total.time_ns);
        }
    }
    if (times.size() <= count) {
        return;
    }
    std::nth_element(times.begin(), times.end() - std::int64_t(count) - 1, times.end());
    const std::int64_t limit = times[times.size() - count - 1];
    std::vector<WaitEntry> lumped;
    for (auto entry = totals_.begin(); entry != totals_.end();) {
        if (entry->first.cause.rank != absent && entry->second.time_ns <= limit) {
            lumped.emplace_back(WaitKey{entry->first.place, entry->first.rank, {}, {}},
                                entry->second);
            entry = totals_.erase(entry);
        } else {
            ++entry;
        }
    }
    for (const auto& [key, total] : lumped) {
        totals_[key].add(total);
    }
    with_cause_ = times.size() - lumped.size();
}

std::vector<WaitEntry> WaitTotals::take() {
    keep_largest(most_shown);
    std::vector<WaitEntry> entries(totals_.begin(), totals_.end());
    totals_ = {};
    std::sort(entries.begin(), entries.end(),
              [](const WaitEntry& one, const WaitEntry& other) { return one.first < other.first; });
    return entries;
}

}  // namespace mpitap::waits
