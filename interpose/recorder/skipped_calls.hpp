#pragma once

#include <tsl/robin_map.h>

#include <atomic>
#include <span>
#include <vector>

#include "core/model/record.hpp"
#include "interpose/handles/request_table.hpp"

namespace mpitap::recorder {

using buffer::SpinLock;

/// What one thread did during a pause, as far as matching will need it afterwards.
class SkippedCalls {
public:
    /// Takes note of an event that returned.
    void count(std::span<const Record> event);
    /// Takes note of a request's end; `outcome` is its `completed` part.
    void count_end(const handles::Posting& posting, const Record& outcome);

    /// Appends it all as parts of a resume, and forgets it.
    void move_to(std::vector<Record>& parts);

private:
    struct Channel {
        std::uint32_t comm;
        std::int32_t peer;
        std::int32_t tag;
        Call call;  // only of partitioned operations, which have channels of their own
        std::uint16_t part;

        bool operator==(const Channel&) const = default;
    };

    struct ChannelHash {
        std::size_t operator()(const Channel& channel) const;
    };

    void count_operation(const Record& operation);
    void add(Part part, const Record& operation, std::int64_t amount);

    std::atomic<bool> locked_ = false;
    tsl::robin_map<Channel, std::int64_t, ChannelHash> counts_;
    std::vector<Record> ended_;  // requests that the trace shows as open
};

}  // namespace mpitap::recorder
