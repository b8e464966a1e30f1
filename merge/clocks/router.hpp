// Shares out the matching of a trace among several matchers, and spares them what says nothing
// about clocks. Each channel goes whole to one of them, or to none if it stays within a host.
#pragma once

#include <tsl/robin_set.h>

#include <optional>
#include <span>
#include <vector>

#include "core/model/trace.hpp"
#include "core/support/hash.hpp"

namespace mpitap::clocks {

/// Copies of events.
class Parcel {
public:
    Record& add(const Event& event) {
        events_.push_back({nullptr, 0, event.rank, event.thread});
        return records_.emplace_back(*event.head);
    }
    Record& add_part(const Record& part) {
        ++events_.back().part_count;
        return records_.emplace_back(part);
    }

    /// Valid until the next change.
    std::span<const Event> events();
    void clear();

private:
    std::vector<Record> records_;
    std::vector<Event> events_;
};

class Router {
public:
    /// Parcel 0 gets the collectives; the others share the messages, by the receiving host.
    Router(const Job& job, std::size_t parcels);

    void route(std::span<const Event> events, std::span<Parcel> parcels);

private:
    struct Rank {
        std::uint32_t host = 0;
        std::uint32_t parcel = 0;
        tsl::robin_set<std::uint64_t, IntegerHash> local_receives;  // open requests
        tsl::robin_set<std::uint64_t, IntegerHash> collectives;     // likewise
    };

    [[nodiscard]] bool is_local(std::int32_t rank, std::int32_t peer) const {
        return peer >= 0 && ranks_[peer].host == ranks_[rank].host;
    }
    bool spans_hosts(std::uint32_t comm);
    void route(const Event& event);
    void route_posting(const Event& event, const Record& posting, Kind kind);
    void route_ends(const Event& event);
    void tell_all(const Event& event);

    const Job& job_;
    std::vector<Rank> ranks_;
    std::vector<std::optional<bool>> comm_spans_hosts_;
    std::span<Parcel> parcels_;
};

}  // namespace mpitap::clocks
