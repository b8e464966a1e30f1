#include "core/timeline/occupancy.hpp"

#include <cmath>

#include "core/model/limits.hpp"

namespace mpitap::timeline {

Category category_of(Call call) {
    const CallInfo& about = info(call);
    if (about.is_point_to_point() || about.kind == Kind::start) {
        return Category::message;
    }
    if (about.acts_on_requests()) {
        return Category::completion;
    }
    if (about.is_collective()) {
        return Category::collective;
    }
    return about.is_file_access() || about.is_one_sided() ? Category::data_access : Category::other;
}

const std::array<std::uint8_t, call_count> Occupancy::categories_ = [] {
    std::array<std::uint8_t, call_count> all{};
    for (std::size_t call = 0; call < call_count; ++call) {
        all[call] = static_cast<std::uint8_t>(category_of(static_cast<Call>(call)));
    }
    return all;
}();

void Occupancy::Bin::add(const Bin& other) {
    for (std::size_t category = 0; category < category_count; ++category) {
        time_ns[category] += other.time_ns[category];
    }
    longest_ns = std::max(longest_ns, other.longest_ns);
}

std::uint8_t Occupancy::Bin::share(std::size_t category, double whole_ns) const {
    return static_cast<std::uint8_t>(
        std::clamp(255 * static_cast<double>(time_ns[category]) / whole_ns + 0.5, 0.0, 255.0));
}

Occupancy::Occupancy(Window window, std::uint32_t bins, std::uint32_t rows)
    : window_(window), rows_(rows), bins_(bins) {}

std::int64_t Occupancy::start_of(std::uint32_t bin) const {
    return window_.from_ns +
           static_cast<std::int64_t>(__int128_t{window_.to_ns - window_.from_ns} * bin / bins());
}

template <typename Visit>
void Occupancy::each_bin(Window stretch, std::uint32_t row, const Visit& visit) {
    if (stretch.from_ns >= window_.to_ns || stretch.to_ns < window_.from_ns) {
        return;
    }
    const std::int64_t into_ns = std::max(stretch.from_ns, window_.from_ns) - window_.from_ns;
    auto bin = static_cast<std::uint32_t>((__int128_t{into_ns + 1} * bins() - 1) /
                                          (window_.to_ns - window_.from_ns));
    do {
        at_ = {start_of(bin), start_of(bin + 1)};
        at_bin_ = bin;
        bins_[bin].resize(rows_);
        visit(bins_[bin][row], at_);
    } while (++bin < bins() && at_.to_ns < stretch.to_ns);
}

void Occupancy::add_across(std::uint32_t row, const TimedCall& call, const Awaited& awaited) {
    const Category category = call.returned ? category_of(call.call) : Category::unreturned;
    const bool waits = call.returned && awaited.partner.is_known();
    each_bin({call.start, call.end}, row, [&](Bin& bin, Window time) {
        const std::int64_t waited_ns = waits ? waited_within(call, awaited, time) : 0;
        bin.time_ns[static_cast<std::size_t>(category)] += call.inside_within(time) - waited_ns;
        bin.time_ns[static_cast<std::size_t>(Category::waiting)] += waited_ns;
        bin.longest_ns = std::max(bin.longest_ns, call.start >= time.from_ns ? call.inside_ns : 0);
    });
}

void Occupancy::add_unrecorded(std::uint32_t row, Window stretch, std::uint32_t threads) {
    each_bin(stretch, row, [&](Bin& bin, Window time) {
        bin.time_ns[static_cast<std::size_t>(Category::unrecorded)] +=
            std::min(time.clip(stretch).length_ns(), limits::latest_ns / threads) * threads;
    });
}

void Occupancy::add(const Occupancy& other) {
    for (std::size_t bin = 0; bin < other.bins_.size(); ++bin) {
        bins_[bin].resize(std::max(bins_[bin].size(), other.bins_[bin].size()));
        for (std::size_t row = 0; row < other.bins_[bin].size(); ++row) {
            bins_[bin][row].add(other.bins_[bin][row]);
        }
    }
}

namespace {

void visit_within(Window slice, std::uint32_t thread, Window stretch,
                  const Unrecorded::Visitor& visit) {
    if (const Window part = slice.clip(stretch); part.from_ns < part.to_ns) {
        visit(thread, part);
    }
}

}  // namespace

void Unrecorded::follow(const RankTimeline& rank, const Step& step, const Visitor& visit) {
    const std::int64_t since_ns = std::exchange(paused_since_ns_, rank.state().paused_since_ns);
    if (!rank.state().is_paused()) {
        visit_within(rank.slice(), all_threads, {since_ns, step.call.start}, visit);
    }
}

void Unrecorded::end(const RankTimeline& rank, const RankInfo& about, const Visitor& visit) const {
    if (!about.selected) {
        return visit_within(rank.slice(), all_threads, {}, visit);
    }
    visit_within(rank.slice(), all_threads, {paused_since_ns_, about.last_ns}, visit);
    for (const Gap& gap : about.gaps) {
        visit_within(rank.slice(), gap.thread, {gap.from_ns, gap.to_ns}, visit);
    }
}

}  // namespace mpitap::timeline
