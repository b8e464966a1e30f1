// The parts of the timeline that are in the page call by call.
#pragma once

#include "merge/viewer/scene.hpp"

namespace mpitap::viewer {

/// Up to this many selected records, the whole timeline is in detail.
inline constexpr std::uint64_t most_records_in_full = 120'000;

/// A detail window around each finding, and one at `typical_ns`, that together fit in the page.
std::vector<DetailWindow> choose_detail_windows(const Trace& trace, const Axes& axes,
                                                std::uint64_t records,
                                                const std::vector<Finding>& findings,
                                                std::int64_t typical_ns);

class Detail final : public CallFeed {
public:
    /// Reads the trace as far as the detail windows need.
    Detail(const Trace& trace, const Axes& axes, std::vector<DetailWindow> detail_windows);

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::messages | matching::hears::completions;
    }
    void on_batch(std::span<const Event> events) override;
    void on_message(const matching::Operation& send, const matching::Operation& receive) override;
    void on_completion(matching::Operations operations) override;

    [[nodiscard]] const std::vector<DetailWindow>& detail_windows() const {
        return detail_windows_;
    }
    [[nodiscard]] const Marks& marks() const { return marks_; }

private:
    void add_region(const RegionMark& region) override;
    void add_blank(const Span& blank) override;

    [[nodiscard]] bool is_shown(std::uint32_t lane, std::int64_t from_ns, std::int64_t to_ns) const;
    [[nodiscard]] bool is_near(std::int64_t from_ns, std::int64_t to_ns) const;

    std::vector<DetailWindow> detail_windows_;
    Marks marks_;
    std::int64_t last_end_ns_ = 0;  // of the calls that are shown
};

}  // namespace mpitap::viewer
