// What the timeline draws. page/data.js reads the same shapes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/timeline/region_stacks.hpp"
#include "core/timeline/wait_state.hpp"
#include "merge/viewer/lanes.hpp"

namespace mpitap::viewer {

/// In the order of the page's colours.
enum class Category : std::uint8_t {
    message,
    completion,
    collective,
    data_access,  // files and one-sided communication
    other,
    waiting,
    unreturned,
    unrecorded,
};

inline constexpr std::size_t category_count = static_cast<std::size_t>(Category::unrecorded) + 1;

Category category_of(Call call);

/// What every part of the timeline is drawn against.
struct Axes {
    Axes(const Job& whole_job, const Selection& chosen);

    const Job& job;
    const Selection& selection;
    Lanes lanes;
    /// Of a job that did not finish, it goes a little past the end, to show the open calls.
    Window window;
};

/// A stretch of one lane, of which `busy_ns` has the category.
struct Span {
    std::uint32_t lane = 0;
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::int64_t busy_ns = 0;
    Category category = Category::other;
};

struct CallMark {
    Span span;
    std::vector<Record> records;  // the head and its first few parts
    std::uint32_t parts = 0;

    void assign(const Span& where, const Event& event);
};

/// Its span is the waiting, from the call's start, in the category that the call otherwise has.
struct WaitMark {
    Span span;
    timeline::WaitKind kind = timeline::WaitKind::late_sender;
    std::int32_t cause_rank = 0;
};

struct RegionMark {
    std::uint32_t lane = 0;
    timeline::RegionInstance instance;
};

struct RequestMark {
    std::uint32_t lane = 0;
    matching::Operation operation;
};

struct MessageMark {
    std::uint32_t from_lane = 0;
    std::int64_t from_ns = 0;
    std::uint32_t to_lane = 0;
    std::int64_t to_ns = 0;
};

/// A part of the timeline whose every call is in the page.
struct DetailWindow {
    Window window;
    std::uint32_t first_lane = 0;
    std::uint32_t last_lane = 0;

    [[nodiscard]] bool has(std::uint32_t lane, std::int64_t from_ns, std::int64_t to_ns) const {
        return window.overlaps({from_ns, to_ns}) && lane >= first_lane && lane <= last_lane;
    }
};

struct Marks {
    std::vector<CallMark> calls;
    std::vector<WaitMark> waits;
    std::vector<Span> blanks;
    std::vector<RegionMark> regions;
    std::vector<RequestMark> requests;
    std::vector<MessageMark> messages;
};

/// The waiting in the call that completed these operations, then in the polls before it. An
/// unused mark has no busy time.
std::array<WaitMark, 2> waits_in(matching::Operations operations, const Axes& axes);

/// Turns the selected events into calls, regions, and blanks where nothing was recorded.
class CallFeed : public analysis::Analysis {
public:
    explicit CallFeed(const Axes& axes);

    void finish(const matching::MatchCounts& counts) override;

    [[nodiscard]] const timeline::RegionStacks& regions() const { return regions_; }

protected:
    /// The span of an event that is a selected call.
    std::optional<Span> feed(const Event& event) {
        const Record& head = *event.head;
        if (!axes_.lanes.has(event.rank)) {
            return std::nullopt;
        }
        if (head.call != Call::flush && !info(head.call).is_mpi()) {
            follow(event);
            return std::nullopt;
        }
        if (head.is(flags::outside_region) || !axes_.window.overlaps(head)) {
            return std::nullopt;
        }
        const std::int64_t end = head.returned() ? head.end : axes_.window.to_ns;
        const std::int64_t busy = head.is(flags::nested)   ? 0
                                  : head.is(flags::folded) ? head.inside()
                                                           : end - head.start;
        return Span{axes_.lanes.of(event.rank, event.thread), head.start, end, busy,
                    head.returned() ? categories_[static_cast<std::size_t>(head.call)]
                                    : Category::unreturned};
    }

    /// Whether a region or a pause has begun and not ended.
    [[nodiscard]] bool is_anything_open() const;

    virtual void add_region(const RegionMark& region) = 0;
    virtual void add_blank(const Span& blank) = 0;

    const Axes& axes_;

private:
    void follow(const Event& event);
    void close(std::span<const timeline::RegionInstance> instances, std::int32_t rank,
               std::uint32_t thread);
    void blank(std::int32_t rank, std::uint32_t thread, std::int64_t from_ns, std::int64_t to_ns);
    void blank_rank(std::int32_t rank, std::int64_t from_ns, std::int64_t to_ns);

    std::array<Category, call_count> categories_{};
    timeline::RegionStacks regions_;
    std::vector<std::int64_t> paused_since_;  // by rank; `never` while it records
};

}  // namespace mpitap::viewer
