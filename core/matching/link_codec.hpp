// A link as numbers, against the link before it.
//
//   shape   a byte with its match and which of the following differ; its flags, ordinal, rank
//           offset, thread and site, where they do
//   time    its lag, if it has a partner
#pragma once

#include "core/matching/link.hpp"
#include "core/storage/numbers.hpp"

namespace mpitap::matching {

namespace link_shape {
inline constexpr unsigned match = 7;
inline constexpr unsigned flags = 8;
inline constexpr unsigned ordinal = 16;
inline constexpr unsigned rank = 32;
inline constexpr unsigned thread = 64;
inline constexpr unsigned site = 128;
}  // namespace link_shape

/// `shape` and `time` may be the same.
[[gnu::always_inline]] inline void put_link(const Link& link, const Link& last,
                                            std::uint8_t*& shape, std::uint8_t*& time) {
    std::uint8_t* const head = shape++;
    auto changed = static_cast<unsigned>(link.match);
    const auto put = [&](unsigned bit, auto value, auto before) __attribute__((always_inline)) {
        if (value != before) {
            changed |= bit;
            storage::put_change(shape, value, before);
        }
    };
    put(link_shape::flags, link.flags, last.flags);
    put(link_shape::ordinal, link.ordinal, last.ordinal);
    put(link_shape::rank, link.rank_offset, last.rank_offset);
    put(link_shape::thread, link.thread, last.thread);
    put(link_shape::site, link.site, last.site);
    *head = static_cast<std::uint8_t>(changed);
    if (link.is(Link::has_partner)) {
        storage::put_change<std::int64_t>(time, link.lag_ns, 0);
    }
}

/// Turns the link before into this one.
[[gnu::always_inline]] inline void take_link(Link& link, std::uint8_t*& shape,
                                             std::uint8_t*& time) {
    const unsigned changed = *shape++;
    const auto take = [&](unsigned bit, auto& value) __attribute__((always_inline)) {
        if ((changed & bit) != 0) {
            value = storage::take_change(shape, value);
        }
    };
    link.match = static_cast<Match>(changed & link_shape::match);
    take(link_shape::flags, link.flags);
    take(link_shape::ordinal, link.ordinal);
    take(link_shape::rank, link.rank_offset);
    take(link_shape::thread, link.thread);
    take(link_shape::site, link.site);
    link.lag_ns = link.is(Link::has_partner) ? storage::take_change<std::int64_t>(time, 0) : 0;
}

}  // namespace mpitap::matching
