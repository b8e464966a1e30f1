#pragma once

#include <array>
#include <utility>

#include "core/model/catalogue.hpp"

namespace mpitap::backend {

/// A call's kind and the roles of its arguments: one line of calls.def, less the name. Functions
/// that agree in this and in their signature share a wrapper.
template <Kind of_kind, Role... listed>
struct Form {
    static constexpr CallInfo call{"", of_kind, roles::mask({listed...})};

    static constexpr Role role_at(std::size_t position) {
        constexpr std::array<Role, sizeof...(listed)> all{listed...};
        return position < all.size() ? all[position] : roles::_;
    }
};

template <Role role, std::size_t position, typename Type>
struct Argument {
    Type value;
};

template <typename Form, typename Positions, typename... Types>
struct Arguments;

/// A call's arguments, found by role.
template <typename Form, std::size_t... positions, typename... Types>
struct Arguments<Form, std::index_sequence<positions...>, Types...>
    : Argument<Form::role_at(positions), positions, Types>... {
    static constexpr CallInfo call = Form::call;

    template <typename Function>
    [[gnu::always_inline]] auto pass_to(Function function) {
        return function(
            static_cast<Argument<Form::role_at(positions), positions, Types>*>(this)->value...);
    }
};

template <Role role, std::size_t position, typename Type>
[[gnu::always_inline]] inline Type& get(Argument<role, position, Type>& argument) {
    return argument.value;
}

/// The first of these arguments that the call has.
template <Role role, Role... others, typename Arguments>
[[gnu::always_inline]] inline auto first_of(Arguments& arguments) {
    if constexpr (Arguments::call.has(role)) {
        return get<role>(arguments);
    } else {
        return first_of<others...>(arguments);
    }
}

}  // namespace mpitap::backend
