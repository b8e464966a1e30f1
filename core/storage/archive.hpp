// Boost.Serialization for everything structured. To store a type, give it a free
// `serialize(archive, value, version)` that calls fields(); to change it, raise its
// BOOST_CLASS_VERSION. Boost is slow to compile, so include this from few files.
#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/version.hpp>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/definitions.hpp"
#include "core/support/error.hpp"
#include "core/support/secrets.hpp"

namespace mpitap::storage::archive {

// Boost's own header names its release, and older releases refuse newer ones' identical bytes.
inline constexpr unsigned options = boost::archive::no_header | boost::archive::no_codecvt;

class Sink : public std::streambuf {
public:
    explicit Sink(std::string& out) : out_(out) {}

protected:
    std::streamsize xsputn(const char* bytes, std::streamsize count) override {
        out_.append(bytes, static_cast<std::size_t>(count));
        return count;
    }

private:
    std::string& out_;
};

class Source : public std::streambuf {
public:
    explicit Source(std::string_view bytes) {
        char* begin = const_cast<char*>(bytes.data());
        setg(begin, begin, begin + bytes.size());
    }

    [[nodiscard]] std::string_view rest() const { return {gptr(), egptr()}; }
};

// Boost allocates whatever length a string or vector claims, so those are stored here instead:
// they grow only as their contents really arrive.

template <typename Archive, typename Value>
void field(Archive& archive, Value& value) {
    archive& value;
}

template <typename Archive>
void field(Archive& archive, bool& value) {
    auto byte = static_cast<std::uint8_t>(value);
    archive& byte;
    if constexpr (Archive::is_loading::value) {
        value = byte != 0;
    }
}

template <typename Archive>
void field(Archive& archive, std::string& text) {
    auto size = static_cast<std::uint32_t>(text.size());
    archive& size;
    if constexpr (Archive::is_saving::value) {
        archive.save_binary(text.data(), size);
    } else {
        constexpr std::size_t most_at_once = 1U << 16;
        for (text.clear(); text.size() < size;) {
            const std::size_t done = text.size();
            text.resize(std::min<std::size_t>(size, done + most_at_once));
            archive.load_binary(&text[done], text.size() - done);
        }
    }
}

template <typename Archive, typename Value>
void field(Archive& archive, std::optional<Value>& value);

template <typename Archive, typename Value>
void field(Archive& archive, std::vector<Value>& list) {
    auto size = static_cast<std::uint32_t>(list.size());
    archive& size;
    for (std::size_t position = 0; position < size; ++position) {
        if (position == list.size()) {
            list.emplace_back();
        }
        field(archive, list[position]);
    }
}

template <typename Archive, typename Value>
void field(Archive& archive, std::optional<Value>& value) {
    bool present = value.has_value();
    field(archive, present);
    if (present) {
        field(archive, value ? *value : value.emplace());
    }
}

template <typename Archive, typename... Values>
void fields(Archive& archive, Values&... values) {
    (field(archive, values), ...);
}

/// For every stored command line: the files of mpitap 0.1.0 may hold secrets.
template <typename Archive>
void mask_loaded(Archive& /*archive*/, std::vector<std::string>& command) {
    if constexpr (Archive::is_loading::value) {
        command = without_secrets(command);
    }
}

/// Appends to `out`.
template <typename Value>
void save(const Value& value, std::string& out) {
    Sink sink(out);
    boost::archive::binary_oarchive archive(sink, options);
    archive << value;
}

/// Into a default-constructed value; returns the bytes that follow it. Throws a damaged error.
template <typename Value>
std::string_view load(std::string_view bytes, Value& value) {
    Source source(bytes);
    try {
        boost::archive::binary_iarchive archive(source, options);
        archive >> value;
    } catch (const boost::archive::archive_exception& failure) {
        throw Error(ErrorKind::damaged, std::string("a block does not decode: ") + failure.what());
    }
    return source.rest();
}

}  // namespace mpitap::storage::archive

// The types that both rank files and merged files hold.
// Boost looks for these in the namespace of the type.
namespace mpitap::inline model {

template <typename Archive>
void serialize(Archive& archive, RankList::Range& range, unsigned /*version*/) {
    storage::archive::fields(archive, range.first, range.stride, range.count);
}

template <typename Archive>
void serialize(Archive& archive, RankList& list, unsigned /*version*/) {
    std::vector<RankList::Range> ranges = list.ranges();
    storage::archive::fields(archive, ranges);
    if constexpr (Archive::is_loading::value) {
        for (const RankList::Range& range : ranges) {
            list.append(range);
        }
    }
}

template <typename Archive>
void serialize(Archive& archive, LateOutcome& outcome, unsigned /*version*/) {
    storage::archive::fields(archive, outcome.request, outcome.comm, outcome.peer, outcome.tag);
}

template <typename Archive>
void serialize(Archive& archive, Termination& termination, unsigned /*version*/) {
    storage::archive::fields(archive, termination.ending, termination.code);
}

}  // namespace mpitap::inline model
