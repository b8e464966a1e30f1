// Adds up what threads and workers have counted apart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace mpitap::inline support {

/// Integers add, a type with merge() merges, and one with fields() goes member by member. Lists go
/// by position and maps by key. Floating-point sums would depend on the order, so there are none.
template <typename Sum>
void add_to(Sum& sum, const Sum& more) {
    if constexpr (
        requires { sum.merge(more); } && !requires { typename Sum::key_type; }) {
        sum.merge(more);
    } else if constexpr (requires { sum.fields(); }) {
        auto own = sum.fields();
        const auto others = const_cast<Sum&>(more).fields();
        [&]<std::size_t... Field>(std::index_sequence<Field...>) {
            (add_to(std::get<Field>(own), std::get<Field>(others)), ...);
        }
        (std::make_index_sequence<std::tuple_size_v<decltype(own)>>());
    } else if constexpr (requires { typename Sum::mapped_type; }) {
        if constexpr (requires { sum.reserve(0); }) {
            sum.reserve(std::max(sum.size(), more.size()));
        }
        for (const auto& [key, value] : more) {
            add_to(sum[key], value);
        }
    } else if constexpr (requires { sum.size(); }) {
        if constexpr (requires { sum.resize(0); }) {
            sum.resize(std::max(sum.size(), more.size()));
        }
        for (std::size_t place = 0; place < more.size(); ++place) {
            add_to(sum[place], more[place]);
        }
    } else {
        static_assert(std::is_integral_v<Sum> && !std::is_same_v<Sum, bool>);
        sum += more;
    }
}

}  // namespace mpitap::inline support
