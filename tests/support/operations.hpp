// What a merged trace says about each operation.
#pragma once

#include <utility>
#include <vector>

#include "core/index/trace.hpp"

namespace mpitap::test {

/// Each as it was when it ended, or at the end of the trace; by rank and start of posting.
std::vector<index::Operation> operations_of(const index::Trace& trace);

struct Message {
    index::Operation send;
    index::Operation receive;
};

/// The pairs whose links point at each other. Throws if a matched one has no such partner.
std::vector<Message> messages_of(const std::vector<index::Operation>& operations);

}  // namespace mpitap::test
