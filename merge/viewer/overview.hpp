// The whole timeline in a fixed size: each lane's time by category in equal bins, and since means
// hide outliers, the longest call and wait of each coarser cell as they were.
#pragma once

#include "merge/viewer/scene.hpp"

namespace mpitap::viewer {

/// Time by bin, lane and category.
class Bins {
public:
    explicit Bins(const Axes& axes);

    void add(const Span& span);

    [[nodiscard]] std::uint32_t count() const { return count_; }
    /// The part of a bin that has this category.
    [[nodiscard]] float share(std::uint32_t bin, std::uint32_t lane, std::size_t category) const {
        return shares_[(std::size_t{bin} * lanes_ + lane) * category_count + category];
    }

private:
    Window window_;
    std::uint32_t lanes_;
    std::uint32_t count_;
    double per_ns_;
    std::vector<float> shares_;
};

/// Finds the coarse cell in which a span starts.
class Cells {
public:
    explicit Cells(const Axes& axes);

    [[nodiscard]] std::size_t size() const { return std::size_t{columns_} * lanes_; }
    [[nodiscard]] std::size_t of(const Span& span) const {
        const auto column =
            static_cast<std::int64_t>(static_cast<double>(span.from_ns - from_ns_) * per_ns_);
        return std::clamp<std::int64_t>(column, 0, columns_ - 1) * lanes_ + span.lane;
    }

private:
    std::int64_t from_ns_;
    std::uint32_t lanes_;
    std::uint32_t columns_;
    double per_ns_;
};

class CallOverview final : public CallFeed {
public:
    explicit CallOverview(const Axes& axes);

    void on_batch(std::span<const Event> events) override;

    [[nodiscard]] const Bins& bins() const { return bins_; }
    /// Of the selected events.
    [[nodiscard]] std::uint64_t records() const { return records_; }
    /// From the first rank out of init to the last one into finalize.
    [[nodiscard]] Window working_time() const;
    /// Gives a finding the moment of the longest call at its site, or else of all. Its rank, if it
    /// has none, becomes that call's.
    void point_at_longest_call(Finding& finding) const;
    /// The longest calls and regions.
    [[nodiscard]] Marks outliers() const;

private:
    struct Longest {
        std::int64_t busy_ns = -1;
        std::int64_t start_ns = 0;
        std::int32_t rank = 0;
    };

    void add_region(const RegionMark& region) override;
    void add_blank(const Span& blank) override { bins_.add(blank); }

    Bins bins_;
    Cells cells_;
    std::vector<std::int64_t> longest_ns_;  // by cell; apart from the marks, to stay in cache
    std::vector<CallMark> longest_;
    std::vector<Longest> longest_by_site_;
    std::vector<RegionMark> regions_;  // a heap with the shortest on top
    std::uint64_t records_ = 0;
    std::int64_t first_init_ns_ = never;
    std::int64_t last_finalize_ns_ = 0;
};

class WaitOverview final : public analysis::Analysis {
public:
    explicit WaitOverview(const Axes& axes)
        : axes_(axes), bins_(axes), cells_(axes), longest_(cells_.size()) {}

    [[nodiscard]] unsigned wants() const override { return matching::hears::completions; }
    void on_completion(matching::Operations operations) override;

    /// By the category of the call that waited.
    [[nodiscard]] const Bins& bins() const { return bins_; }
    [[nodiscard]] std::vector<WaitMark> outliers() const;

private:
    const Axes& axes_;
    Bins bins_;
    Cells cells_;
    std::vector<WaitMark> longest_;
};

/// One byte for each lane, bin and category, in that order, with 255 for all of a bin.
std::string packed_shares(const Axes& axes, const Bins& calls, const Bins& waits);

}  // namespace mpitap::viewer
