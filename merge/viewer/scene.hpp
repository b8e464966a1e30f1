// What the timeline draws. page/data.js reads the same shapes.
#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

#include "core/timeline/occupancy.hpp"
#include "core/timeline/reader.hpp"
#include "merge/viewer/lanes.hpp"

namespace mpitap::viewer {

using index::Trace;

/// What every part of the timeline is drawn against.
struct Axes {
    Axes(const Trace& whole_trace, const Selection& selection);

    const Trace& trace;
    const Job& job;
    timeline::Scope scope;
    Lanes lanes;
    /// Of a job that did not finish, it goes a little past the end, to show the open calls.
    Window window;
};

/// The others are instants.
inline bool is_drawn(Call call) { return info(call).is_mpi() || call == Call::flush; }

// Marks have a total order, so that the page does not depend on who read which slice.

struct CallMark {
    std::int32_t rank = 0;
    std::uint32_t parts = 0;
    timeline::TimedCall call;
    timeline::Awaited awaited;
    std::vector<Record> records;  // the head and its first few parts

    void assign(const timeline::Step& step);

    [[nodiscard]] auto order() const { return std::tuple(call.start, rank, call.thread); }
    auto fields() { return std::tie(rank, parts, call, awaited, records); }
};

struct RegionMark {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::uint32_t lane = 0;
    timeline::RegionId region = timeline::no_region;
    bool ended = true;

    /// The longest first.
    [[nodiscard]] auto order() const {
        return std::tuple(from_ns - to_ns, from_ns, lane, region, ended);
    }
};

struct RequestMark {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;
    std::uint64_t request = no_request;
    std::uint32_t lane = 0;
    std::uint32_t site = no_site;
    Call call = Call::flush;

    [[nodiscard]] auto order() const { return std::tie(from_ns, lane, request, to_ns, site, call); }
};

struct MessageMark {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::uint32_t from_lane = 0;
    std::uint32_t to_lane = 0;

    [[nodiscard]] auto order() const { return std::tie(from_ns, from_lane, to_ns, to_lane); }
};

/// A stretch in which a thread's calls were not recorded.
struct BlankMark {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    Window window;

    [[nodiscard]] auto order() const {
        return std::tie(rank, thread, window.from_ns, window.to_ns);
    }
};

inline constexpr auto in_order = [](const auto& one, const auto& other) {
    return one.order() < other.order();
};

struct Marks {
    std::vector<CallMark> calls;
    std::vector<BlankMark> blanks;
    std::vector<RegionMark> regions;
    std::vector<RequestMark> requests;
    std::vector<MessageMark> messages;
};

/// Keeps the first marks in their own order, whichever order they come in.
template <typename Mark, std::size_t most>
class FirstMarks {
public:
    void add(const Mark& mark) {
        marks_.push_back(mark);
        if (marks_.size() == 2 * most) {
            // The one too many tells that some were left out.
            std::nth_element(marks_.begin(), marks_.begin() + most, marks_.end(), in_order);
            marks_.resize(most + 1);
        }
    }

    void merge(const FirstMarks& other) {
        for (const Mark& mark : other.marks_) {
            add(mark);
        }
    }

    [[nodiscard]] bool has_all() const { return marks_.size() <= most; }
    [[nodiscard]] std::vector<Mark> sorted() const {
        std::vector<Mark> marks = marks_;
        std::sort(marks.begin(), marks.end(), in_order);
        marks.resize(std::min(marks.size(), most));
        return marks;
    }

    auto fields() { return std::tie(marks_); }

private:
    std::vector<Mark> marks_;
};

inline RegionMark mark_of(const timeline::RegionInstance& instance, std::uint32_t lane) {
    return {instance.open.begin_ns, instance.end_ns, lane, instance.open.region, instance.ended};
}

/// Visits the blanks of the ranks that it is shown, cut where slices end.
class Blanks {
public:
    Blanks(const Axes& axes, std::function<void(const BlankMark&)> visit)
        : axes_(axes), visit_(std::move(visit)) {}

    void begin(const timeline::RankTimeline& rank);
    void follow(const timeline::Step& step);
    void end() const;
    /// No slice shows these.
    void visit_absent_ranks() const;

private:
    [[nodiscard]] timeline::Unrecorded::Visitor visitor(std::int32_t rank) const;

    const Axes& axes_;
    std::function<void(const BlankMark&)> visit_;
    const timeline::RankTimeline* rank_ = nullptr;
    timeline::Unrecorded unrecorded_;
};

}  // namespace mpitap::viewer
