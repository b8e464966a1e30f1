#include "core/model/rank_list.hpp"

#include <algorithm>
#include <charconv>

#include "core/model/limits.hpp"
#include "core/model/record.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::inline model {
namespace {

/// A negative number for anything but a rank.
std::int32_t parse_rank(std::string_view text) {
    text = trimmed(text);
    std::int32_t rank = absent;
    const auto [end, status] = std::from_chars(text.begin(), text.end(), rank);
    return status == std::errc{} && end == text.end() && rank < limits::ranks ? rank : absent;
}

}  // namespace

RankList::RankList(std::span<const std::int32_t> ranks) {
    for (const std::int32_t rank : ranks) {
        push_back(rank);
    }
}

RankList RankList::first(std::int32_t count) {
    RankList list;
    if (count > 0) {
        list.append({0, 1, count});
    }
    return list;
}

RankList RankList::parse(std::string_view text) {
    RankList list;
    for (const std::string_view item : split(text, ',')) {
        const std::size_t dash = item.find('-');
        const std::int32_t low = parse_rank(item.substr(0, dash));
        const std::int32_t high =
            dash == std::string_view::npos ? low : parse_rank(item.substr(dash + 1));
        if (low < 0 || high < low || high - low >= limits::ranks - list.size()) {
            throw Error(ErrorKind::usage,
                        "'" + printable(text) + "' is not a list of ranks; write one like 0,4-7");
        }
        list.append({low, 1, high - low + 1});
    }
    return list;
}

void RankList::push_back(std::int32_t rank) {
    if (!ranges_.empty()) {
        Range& last = ranges_.back();
        if (last.count == 1) {
            last.stride = rank - last.first;
        }
        if (last.first + std::int64_t{last.stride} * last.count == rank) {
            ++last.count;
            ++ends_.back();
            return;
        }
    }
    append({rank, 1, 1});
}

void RankList::append(Range range) {
    const std::int64_t last = range.first + std::int64_t{range.stride} * (range.count - 1LL);
    const auto is_member = [](std::int64_t rank) {
        return rank >= unknown_peer && rank < limits::ranks;
    };
    if (range.count <= 0 || range.count > limits::ranks - size() || !is_member(range.first) ||
        !is_member(last)) {
        throw Error(ErrorKind::damaged, "a list of ranks is outside the limits");
    }
    ends_.push_back(size() + range.count);
    ranges_.push_back(range);
}

std::int32_t RankList::at(std::int32_t position) const {
    if (position < 0 || position >= size()) {
        return unknown_peer;
    }
    const auto end = std::upper_bound(ends_.begin(), ends_.end(), position);
    const Range& range = ranges_[static_cast<std::size_t>(end - ends_.begin())];
    return range.first + range.stride * (position - (*end - range.count));
}

std::int32_t RankList::position_of(std::int32_t rank) const {
    std::int32_t before = 0;
    for (const Range& range : ranges_) {
        const std::int64_t distance = std::int64_t{rank} - range.first;
        const std::int64_t steps = range.stride == 0 ? 0 : distance / range.stride;
        if (steps >= 0 && steps < range.count && steps * range.stride == distance) {
            return before + static_cast<std::int32_t>(steps);
        }
        before += range.count;
    }
    return absent;
}

std::vector<std::int32_t> RankList::expanded() const {
    std::vector<std::int32_t> ranks;
    ranks.reserve(static_cast<std::size_t>(size()));
    for (const Range& range : ranges_) {
        for (std::int32_t step = 0; step < range.count; ++step) {
            ranks.push_back(range.first + range.stride * step);
        }
    }
    return ranks;
}

std::string RankList::text() const {
    const std::vector<std::int32_t> ranks = expanded();
    std::string text;
    for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) {
            ++last;
        }
        text += first == 0 ? "" : ",";
        text += ranks[first] < 0 ? "?" : std::to_string(ranks[first]);
        text += last == first ? "" : "-" + std::to_string(ranks[last]);
    }
    return text;
}

}  // namespace mpitap::inline model
