#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace mpitap::inline model {

/// An ordered list of world ranks, kept as strided ranges so that it stays small in a wide job.
class RankList {
public:
    struct Range {
        std::int32_t first = 0;
        std::int32_t stride = 1;
        std::int32_t count = 0;

        bool operator==(const Range&) const = default;
    };

    RankList() = default;
    explicit RankList(std::span<const std::int32_t> ranks);
    /// Ranks 0 to count - 1.
    static RankList first(std::int32_t count);
    /// Reads "0,4-7". Throws a usage error.
    static RankList parse(std::string_view text);

    void push_back(std::int32_t rank);
    /// Throws a damaged error for a range that is empty or leaves the limits.
    void append(Range range);

    [[nodiscard]] std::int32_t size() const { return ends_.empty() ? 0 : ends_.back(); }
    [[nodiscard]] bool empty() const { return ends_.empty(); }
    /// The rank at `position`, or `unknown_peer` outside the list.
    [[nodiscard]] std::int32_t at(std::int32_t position) const;
    /// Where `rank` is in the list, or `absent`.
    [[nodiscard]] std::int32_t position_of(std::int32_t rank) const;
    [[nodiscard]] bool contains(std::int32_t rank) const { return position_of(rank) >= 0; }
    [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
    [[nodiscard]] std::vector<std::int32_t> expanded() const;
    /// The form that parse() reads.
    [[nodiscard]] std::string text() const;

    bool operator==(const RankList&) const = default;
    auto fields() { return std::tie(ranges_, ends_); }

private:
    std::vector<Range> ranges_;
    std::vector<std::int32_t> ends_;  // ranks up to and including each range
};

}  // namespace mpitap::inline model
