#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/model/job.hpp"
#include "core/model/record.hpp"

namespace mpitap::inline model {

struct Window {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;

    [[nodiscard]] bool overlaps(const Record& head) const {
        return head.start <= to_ns && head.end >= from_ns;
    }
};

/// The part of a trace that the user asked about.
struct Selection {
    Window window;
    std::optional<RankList> ranks;
    /// Has an effect only on a trace from narrowed_to_region().
    std::optional<std::string> region{};

    [[nodiscard]] bool has_rank(std::int32_t rank) const { return !ranks || ranks->contains(rank); }
    [[nodiscard]] bool has(const Event& event) const {
        return window.overlaps(*event.head) && !event->is(flags::outside_region) &&
               has_rank(event.rank);
    }
};

/// A merged trace, wherever it is kept.
///
/// Every rank, peer, comm, site and name in its events is a valid index into job() or one of the
/// special values of record.hpp, and no start or duration is negative. Nothing else is promised:
/// a damaged or partial trace may complete a request that it never posted.
class Trace {
public:
    /// The events are valid only during the call.
    using Visitor = std::function<void(std::span<const Event>)>;

    Trace() = default;
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    virtual ~Trace() = default;

    [[nodiscard]] virtual const Job& job() const = 0;

    /// Makes job() show all damage, which otherwise it may show only after a read has met it.
    virtual void find_damage() {}

    /// Visits the events that overlap the window, one batch at a time, in order of (start, rank,
    /// thread, sequence).
    virtual void read(Window window, const Visitor& visit) const = 0;
};

}  // namespace mpitap::inline model
