// OTF2 holds megabytes and a descriptor for each location that is open. So records wait in one
// temporary file, and the locations are written one after another.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/support/file.hpp"

namespace mpitap::exports::otf2 {

enum class What : std::uint8_t {
    // These have only `subject`.
    enter,
    leave,
    measurement,
    collective_begin,
    // These have `number` too.
    enter_at_site,
    metric,
    isend_complete,
    irecv_request,
    collective_request,
    cancelled,
    // These have every field.
    send,
    isend,
    receive,
    irecv,
    collective_end,
    collective_complete,
};

/// One OTF2 record.
struct Entry {
    What what = What::enter;
    std::int64_t time = 0;
    std::uint32_t subject = 0;  // a region, metric or communicator
    std::uint64_t number = 0;   // a request, a site, or the bits of an amount
    std::uint32_t peer = 0;
    std::uint32_t tag = 0;  // or the collective operation
    std::uint64_t sent_bytes = 0;
    std::uint64_t received_bytes = 0;
};

class Spool {
public:
    Spool(const std::string& path, std::size_t expected_tracks);

    /// A track's times never run back.
    void add(std::uint32_t track, const Entry& entry);
    /// In the order in which they were added. Once for each track, on any threads.
    void replay(std::uint32_t track, const std::function<void(const Entry&)>& visit);

private:
    struct Block {
        std::uint64_t offset = 0;
        std::size_t bytes = 0;
    };
    struct Queue {
        std::vector<Block> blocks;
        std::string tail;
        std::int64_t time = 0;
    };

    File file_;
    std::uint64_t file_bytes_ = 0;
    std::size_t block_bytes_;
    std::vector<Queue> queues_;
};

}  // namespace mpitap::exports::otf2
