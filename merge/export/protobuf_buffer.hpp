// Lets protozero write into a Buffer.
#pragma once

#include <protozero/basic_pbf_builder.hpp>

#include "merge/render/buffer.hpp"

template <>
struct protozero::buffer_customization<mpitap::render::Buffer> {
    using Buffer = mpitap::render::Buffer;

    static std::size_t size(const Buffer* out) { return out->size(); }
    static char* at_pos(Buffer* out, std::size_t position) { return out->at(position); }
    static void push_back(Buffer* out, char byte) { *out << byte; }
    static void append(Buffer* out, const char* bytes, std::size_t count) {
        *out << std::string_view(bytes, count);
    }
    static void append_zeros(Buffer* out, std::size_t count) {
        out->repeat('\0', static_cast<std::ptrdiff_t>(count));
    }
    static void reserve_additional(Buffer* /*out*/, std::size_t /*bytes*/) {}
    static void resize(Buffer* out, std::size_t size) { out->shrink_to(size); }
    static void erase_range(Buffer* out, std::size_t from, std::size_t to) {
        std::memmove(out->at(from), out->at(to), out->size() - to);
        out->shrink_to(out->size() - (to - from));
    }
};
