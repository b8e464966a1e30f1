// Packs events into compressed columns, for blocks of a rank file and chunks of a merged file.
// The layout is in packing.hpp.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/model/record.hpp"

namespace mpitap::storage {

/// Keeps its buffers between calls; the result is valid until the next one.
class Encoder {
public:
    Encoder();
    ~Encoder();

    /// The records of one stream.
    std::string_view encode(std::span<const Record> records);
    /// Events of any ranks and threads, whose records may lie anywhere.
    std::string_view encode(std::span<const Event> events);

    /// How many events the last result holds.
    [[nodiscard]] std::uint32_t last_event_count() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

class Decoder {
public:
    Decoder();
    ~Decoder();

    /// Replaces the batch's contents; one stream's events get rank and thread 0. Every call and
    /// part in it is a known one. Throws a damaged or limit error.
    void decode(std::string_view packed, Batch& batch);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace mpitap::storage
