// An event's fields as JSON members or as `key=value` words. See event_fields.hpp.
#pragma once

#include <cmath>

#include "merge/render/buffer.hpp"
#include "merge/render/event_fields.hpp"

namespace mpitap::render {

struct JsonSyntax {
    static constexpr char separator = ',';
    static constexpr std::string_view before_key = "\"";
    static constexpr std::string_view after_key = "\":";
};

struct PlainSyntax {
    static constexpr char separator = ' ';
    static constexpr std::string_view before_key{""};
    static constexpr std::string_view after_key = "=";
};

template <typename Syntax>
class FieldWriter {
public:
    /// `words` must be escaped for the syntax. The first field gets no separator.
    FieldWriter(const Vocabulary& words, Buffer& out) : words_(words), out_(out) {}

    void number(Key key, std::int64_t value) { start(key) << value; }
    void real(Key key, double value) {
        std::isfinite(value) ? void(start(key) << value) : null(key);
    }
    void word(Key key, Vocabulary::Word word) { start(key) << words_[word]; }
    void flag(Key key) { start(key) << "true"; }
    void null(Key key) { start(key) << "null"; }
    void begin_list(Key key) { open(key, '['); }
    void end_list() { close(']'); }
    void begin_item() { open(Key::item, '{'); }
    void end_item() { close('}'); }

private:
    // Inlined, a key is a constant and its name a single store.
    [[gnu::always_inline]] Buffer& start(Key key) {
        if (!first_) {
            out_ << Syntax::separator;
        }
        first_ = false;
        return key == Key::item ? out_
                                : out_ << Syntax::before_key << name_of(key) << Syntax::after_key;
    }
    void open(Key key, char bracket) {
        start(key) << bracket;
        first_ = true;
    }
    void close(char bracket) {
        out_ << bracket;
        first_ = false;
    }

    const Vocabulary& words_;
    Buffer& out_;
    bool first_ = true;
};

using JsonFields = FieldWriter<JsonSyntax>;
using PlainFields = FieldWriter<PlainSyntax>;

}  // namespace mpitap::render
