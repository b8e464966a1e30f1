// Time by category in equal bins, for the merged file's levels of detail and for the report.
#pragma once

#include <array>
#include <tuple>
#include <vector>

#include "core/index/levels.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::timeline {

using index::Category;
using index::category_count;

/// Of a call that returned.
Category category_of(Call call);

class Occupancy {
public:
    struct Bin {
        std::array<std::int64_t, category_count> time_ns{};
        std::int64_t longest_ns = 0;  // of the calls that began here

        void add(const Bin& other);
        /// 255 for all of `whole_ns`.
        [[nodiscard]] std::uint8_t share(std::size_t category, double whole_ns) const;
    };

    Occupancy() = default;
    /// It takes memory only for the bins that are used.
    Occupancy(Window window, std::uint32_t bins, std::uint32_t rows);

    /// A call of the program or a flush, with its waiting. A nested one has no time of its own.
    void add(std::uint32_t row, const TimedCall& call, const Awaited& awaited) {
        if (call.nested) {
            return;
        }
        if (call.start < at_.from_ns || call.end >= at_.to_ns || !call.returned) [[unlikely]] {
            return add_across(row, call, awaited);
        }
        const std::int64_t waited_ns =
            awaited.partner.is_known() ? waited_within(call, awaited, {}) : 0;
        Bin& bin = bins_[at_bin_][row];
        bin.time_ns[categories_[static_cast<std::size_t>(call.call)]] += call.inside_ns - waited_ns;
        bin.time_ns[static_cast<std::size_t>(Category::waiting)] += waited_ns;
        bin.longest_ns = std::max(bin.longest_ns, call.inside_ns);
    }

    void add_unrecorded(std::uint32_t row, Window stretch, std::uint32_t threads = 1);
    void add(const Occupancy& other);

    [[nodiscard]] std::uint32_t bins() const { return bins_.size(); }
    [[nodiscard]] Bin at(std::uint32_t bin, std::uint32_t row) const {
        return bins_[bin].empty() ? Bin() : bins_[bin][row];
    }

    auto fields() { return std::tie(bins_); }

private:
    [[nodiscard]] std::int64_t start_of(std::uint32_t bin) const;
    template <typename Visit>
    void each_bin(Window stretch, std::uint32_t row, const Visit& visit);
    void add_across(std::uint32_t row, const TimedCall& call, const Awaited& awaited);

    static const std::array<std::uint8_t, call_count> categories_;

    Window window_;
    std::uint32_t rows_ = 0;
    std::vector<std::vector<Bin>> bins_;
    // The bin that was used last.
    Window at_{0, 0};
    std::uint32_t at_bin_ = 0;
};

/// Visits the stretches of a slice in which the rank's calls were not recorded, by thread.
class Unrecorded {
public:
    static constexpr std::uint32_t all_threads = ~std::uint32_t{0};

    using Visitor = std::function<void(std::uint32_t thread, Window stretch)>;

    void begin(const RankTimeline& rank) { paused_since_ns_ = rank.state().paused_since_ns; }
    /// After a pause or a resume.
    void follow(const RankTimeline& rank, const Step& step, const Visitor& visit);
    void end(const RankTimeline& rank, const RankInfo& about, const Visitor& visit) const;

private:
    std::int64_t paused_since_ns_ = never;
};

}  // namespace mpitap::timeline
