// Packs events into compressed columns, for blocks of a rank file and chunks of a merged file.
// The layout is in packing.hpp.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/model/record.hpp"
#include "core/storage/numbers.hpp"

namespace mpitap::storage {

/// How the events of several ranks and threads follow each other.
enum class Order : std::uint8_t {
    one_stream,
    by_rank,   // and each rank's by start
    by_start,  // only in merged files of format version 1
};

enum class Column : std::uint8_t { repetitive, noisy };

/// Keeps its buffers between calls; the result is valid until the next one.
class Encoder {
public:
    Encoder();
    ~Encoder();

    /// The records of one stream.
    std::string_view encode(std::span<const Record> records);
    /// Events in Order::by_rank, whose records may lie anywhere.
    std::string_view encode(std::span<const Event> events);

    /// Appends other bytes, compressed.
    void append_column(std::string& out, std::string_view bytes, Column column);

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
    void decode(std::string_view packed, Batch& batch, Order order = Order::one_stream);

    /// Takes what append_column() wrote from the front of `packed`, and unless there is no `buffer`
    /// unpacks it there. Throws a damaged error.
    NumberReader take_column(std::string_view& packed, std::string* buffer);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace mpitap::storage
