// What the workers tell each other. They all run the same build.
#pragma once

#include <string>
#include <string_view>

#include "merge/engine/passes.hpp"

namespace mpitap::engine {

struct SliceReport {
    std::vector<storage::ChunkEntry> chunks;
    DecodeNotes notes;
};

std::string to_message(const MergeWork& work);
MergeWork work_from(std::string_view message);

std::string to_message(const SliceReport& report);
SliceReport report_from(std::string_view message);

}  // namespace mpitap::engine
