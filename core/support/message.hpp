// Values as bytes, for the workers of one command to tell each other. They all run the same build.
//
// A type that is not trivially copyable lists its members:
//
//     auto fields() { return std::tie(names, times); }
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace mpitap::inline support {

template <typename Value>
void pack(const Value& value, std::string& out) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires(Value own) { own.fields(); }) {
        std::apply([&](const auto&... field) { (pack(field, out), ...); },
                   const_cast<Value&>(value).fields());
    } else if constexpr (requires { std::tuple_size<Value>::value; }) {
        std::apply([&](const auto&... field) { (pack(field, out), ...); }, value);
    } else {
        pack(value.size(), out);
        if constexpr (requires { value.data(); } &&
                      std::is_trivially_copyable_v<typename Value::value_type>) {
            out.append(reinterpret_cast<const char*>(value.data()),
                       value.size() * sizeof *value.data());
        } else {
            for (const auto& element : value) {
                pack(element, out);
            }
        }
    }
}

/// Into a default-constructed value, from the front of `in`.
template <typename Value>
void unpack(Value& value, std::string_view& in) {
    const auto copy = [&](void* place, std::size_t bytes) {
        in.remove_prefix(in.copy(static_cast<char*>(place), bytes));
    };
    if constexpr (std::is_trivially_copyable_v<Value>) {
        copy(&value, sizeof value);
    } else if constexpr (requires { value.fields(); }) {
        std::apply([&](auto&... field) { (unpack(field, in), ...); }, value.fields());
    } else if constexpr (requires { std::tuple_size<Value>::value; }) {
        std::apply([&](auto&... field) { (unpack(field, in), ...); }, value);
    } else {
        std::size_t size = 0;
        unpack(size, in);
        if constexpr (requires { typename Value::mapped_type; }) {
            // Else a hash table that is filled in another's order crowds its first buckets.
            if constexpr (requires { value.reserve(size); }) {
                value.reserve(size);
            }
            for (; size > 0; --size) {
                std::pair<typename Value::key_type, typename Value::mapped_type> entry;
                unpack(entry, in);
                value.insert(std::move(entry));
            }
        } else {
            value.resize(size);
            if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
                copy(value.data(), size * sizeof *value.data());
            } else {
                for (auto& element : value) {
                    unpack(element, in);
                }
            }
        }
    }
}

template <typename Value>
std::string packed(const Value& value) {
    std::string bytes;
    pack(value, bytes);
    return bytes;
}

template <typename Value>
Value unpacked(std::string_view bytes) {
    Value value;
    unpack(value, bytes);
    return value;
}

}  // namespace mpitap::inline support
