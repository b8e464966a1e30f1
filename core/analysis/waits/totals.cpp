#include "core/analysis/waits/totals.hpp"

#include <algorithm>

#include "core/support/sums.hpp"

namespace mpitap::waits {

void Margins::add(const WaitKey& key, const WaitTotal& total) {
    causes[{key.place, key.cause.rank}] += total.time_ns;
    add_to(origins[key.origin], {total.time_ns, total.waits});
    if (key.origin.code.can_be_fixed()) {
        delays[{key.origin.code, key.place, key.origin.rank != key.cause.rank}].merge(total);
        suffered[{key.rank, key.origin.code.destination()}].merge(total);
    }
}

[[gnu::noinline]] void WaitTotals::add_new(WaitKey key, WaitTotal total) {
    if (key.length_class < least_class_) {
        return lump(key, total);
    }
    detailed_.emplace(key, total);
    while (detailed_.size() > most_detailed) {
        lump_below(least_class_ + 1);
    }
}

void WaitTotals::lump(const WaitKey& key, const WaitTotal& total) {
    add_to(lumped_[{key.place, key.rank}], {total.time_ns, total.waits});
    margins_.add(key, total);
}

void WaitTotals::lump_below(std::uint32_t length_class) {
    if (length_class <= least_class_) {
        return;
    }
    least_class_ = length_class;
    for (auto entry = detailed_.begin(); entry != detailed_.end();) {
        if (entry->first.length_class < length_class) {
            lump(entry->first, entry->second);
            entry = detailed_.erase(entry);
        } else {
            ++entry;
        }
    }
}

void WaitTotals::merge(const WaitTotals& other) {
    lump_below(other.least_class_);
    detailed_.reserve(std::max(detailed_.size(), other.detailed_.size()));
    for (const auto& [key, total] : other.detailed_) {
        add(key, total);
    }
    add_to(lumped_, other.lumped_);
    add_to(margins_, other.margins_);
}

std::vector<WaitEntry> WaitTotals::finish() {
    std::vector<WaitEntry> entries;
    entries.reserve(detailed_.size() + lumped_.size());
    for (const auto& [key, total] : std::exchange(detailed_, {})) {
        margins_.add(key, total);
        entries.push_back({key, {total.time_ns, total.waits}});
        entries.back().first.length_class = 0;
    }
    for (const auto& [where, count] : std::exchange(lumped_, {})) {
        entries.push_back({{where.place, where.rank, {}, {}}, count});
    }
    std::sort(entries.begin(), entries.end(),
              [](const WaitEntry& one, const WaitEntry& other) { return one.first < other.first; });
    std::size_t kept = 0;
    for (const WaitEntry& entry : entries) {
        if (kept > 0 && entries[kept - 1].first == entry.first) {
            add_to(entries[kept - 1].second, entry.second);
        } else {
            entries[kept++] = entry;
        }
    }
    entries.resize(kept);
    return entries;
}

}  // namespace mpitap::waits
