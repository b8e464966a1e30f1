#include "core/tables/latency_fit.hpp"

#include <algorithm>
#include <bit>

namespace mpitap::inline tables {
namespace {

using Typical = LatencyFit::Typical;

/// A class with more transfers than this weighs no more, or small messages would decide alone.
constexpr std::int64_t full_weight = 16;
/// A term shows in the data if it is this much of the time of some transfer.
constexpr double visible_share = 0.25;
/// Up to here a message's time is all latency, on any network.
constexpr double tiny_bytes = 256;

std::size_t time_bin(std::int64_t time_ns) {
    const auto time = static_cast<std::uint64_t>(time_ns);
    const auto shift = static_cast<unsigned>(std::max<int>(std::bit_width(time), 4) - 4);
    return shift * 8UL + (time >> shift);
}

/// Least squares of the relative error, with neither term negative.
TransferLine fit(const std::vector<Typical>& points) {
    double ones = 0, x = 0, y = 0, xx = 0, xy = 0;
    for (const Typical& point : points) {
        const auto trust = static_cast<double>(std::min(point.transfers, full_weight));
        const double weight = trust / (point.time_ns * point.time_ns);
        ones += weight;
        x += weight * point.bytes;
        y += weight * point.time_ns;
        xx += weight * point.bytes * point.bytes;
        xy += weight * point.bytes * point.time_ns;
    }
    const TransferLine flat{.latency_ns = y / ones};
    if (points.back().bytes <= tiny_bytes) {
        return flat;
    }
    const TransferLine proportional{.ns_per_byte = xy / xx};
    if (points.back().bytes < 2 * points.front().bytes) {
        return proportional;
    }
    const double slope = (ones * xy - x * y) / (ones * xx - x * x);
    const double latency = (y - slope * x) / ones;
    if (slope <= 0) {
        return flat;
    }
    return latency <= 0 ? proportional : TransferLine{latency, slope};
}

}  // namespace

std::optional<Transfer> timed_transfer(timeline::Operations completed) {
    const timeline::Operation* last = nullptr;
    std::int64_t largest = 0;
    for (const timeline::Operation* operation : completed) {
        largest = std::max(largest, operation->bytes());
        if (operation->side == matching::Side::receive && operation->partner.is_known() &&
            (last == nullptr || operation->partner.ready_ns > last->partner.ready_ns)) {
            last = operation;
        }
    }
    if (last == nullptr || !last->is_completed() || last->bytes() < largest ||
        last->peer == last->rank || info(last->call).is_probe() ||
        last->completion.start > last->partner.ready_ns || last->is(matching::Link::unattended)) {
        return std::nullopt;
    }
    return Transfer{last, last->completion.end - last->partner.ready_ns};
}

void LatencyFit::add(std::int64_t bytes, std::int64_t time_ns) {
    if (bytes < 0 || time_ns <= 0) {
        return;
    }
    std::vector<Bin>& bins = bins_[size_class(bytes)];
    const std::size_t index = time_bin(time_ns);
    if (index >= bins.size()) {
        bins.resize(index + 1);
    }
    ++bins[index].transfers;
    bins[index].bytes += bytes;
    bins[index].time_ns += time_ns;
    ++transfers_;
}

std::optional<Typical> LatencyFit::typical(std::size_t size_class) const {
    std::int64_t all = 0;
    for (const Bin& bin : bins_[size_class]) {
        all += bin.transfers;
    }
    std::int64_t faster = 0;
    for (const Bin& bin : bins_[size_class]) {
        faster += bin.transfers;
        if (2 * faster >= all) {
            const auto transfers = static_cast<double>(bin.transfers);
            return Typical{all, static_cast<double>(bin.bytes) / transfers,
                           static_cast<double>(bin.time_ns) / transfers};
        }
    }
    return std::nullopt;
}

std::optional<TransferLine> LatencyFit::line() const {
    std::vector<Typical> points;
    for (std::size_t index = 0; index < size_classes; ++index) {
        if (const auto point = typical(index)) {
            points.push_back(*point);
        }
    }
    if (points.empty()) {
        return std::nullopt;
    }
    TransferLine line = fit(points);
    const double smallest = points.front().bytes;
    const double largest = points.back().bytes;
    line.has_latency = line.latency_ns >= visible_share * line.time_ns(smallest);
    line.has_bandwidth = line.ns_per_byte * largest >= visible_share * line.time_ns(largest);
    return line;
}

}  // namespace mpitap::inline tables
