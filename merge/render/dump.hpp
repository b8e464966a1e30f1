#pragma once

#include <bitset>

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"
#include "merge/render/buffer.hpp"

namespace mpitap::render {

enum class DumpFormat : std::uint8_t { text, csv, jsonl };

struct DumpRequest {
    DumpFormat format = DumpFormat::text;
    Selection selection{};
    std::bitset<call_count> calls = ~std::bitset<call_count>();
    /// Only a slice with millions of open requests has more. The rest goes through a file.
    std::size_t most_held_bytes = 160U << 20U;
};

/// One line for each event, in order of start.
void dump(const index::Trace& trace, const DumpRequest& request, const Write& write);

}  // namespace mpitap::render
