#pragma once

#include <bitset>
#include <functional>
#include <string_view>

#include "core/model/trace.hpp"

namespace mpitap::render {

enum class DumpFormat : std::uint8_t { text, csv, jsonl };

struct DumpRequest {
    DumpFormat format = DumpFormat::text;
    Selection selection{};
    std::bitset<call_count> calls = ~std::bitset<call_count>();
};

/// One line for each event, in order of start.
void dump(const Trace& trace, const DumpRequest& request,
          const std::function<void(std::string_view)>& write);

}  // namespace mpitap::render
