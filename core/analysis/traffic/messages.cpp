#include "core/analysis/traffic/messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/sums.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::traffic {
namespace {

const char* reason_for(matching::Match match) {
    switch (match) {
        case matching::Match::unmatched:
            return "no partner";
        case matching::Match::unrecorded:
            return "not recorded";
        default:
            return "ambiguous";
    }
}

Cell number_or_any(std::int32_t number) {
    return number >= 0     ? Cell(std::int64_t{number})
           : number == any ? Cell(std::string("any"))
                           : Cell();
}

/// The median transfer of each size class, in text only if any was timed.
void add_speed(Columns<std::size_t>& columns, const std::string& key, const char* title,
               const LatencyFit& fit) {
    const bool is_shown = fit.transfers() > 0;
    columns.duration(key + "_ns", is_shown ? title : "", [&](std::size_t index) {
        const auto typical = fit.typical(index);
        return typical ? Cell(rounded(typical->time_ns)) : Cell();
    });
    columns.rate(key + "_bytes_per_s", is_shown ? "Throughput" : "", [&](std::size_t index) {
        const auto typical = fit.typical(index);
        return typical ? ratio(typical->bytes * 1e9, typical->time_ns) : Cell();
    });
}

struct IsLarger {
    bool operator()(const PairVolume& one, const PairVolume& other) const {
        return std::tie(other.volume.bytes, other.volume.messages, one.from, one.to) <
               std::tie(one.volume.bytes, one.volume.messages, other.from, other.to);
    }
};

}  // namespace

void Messages::Unmatched::merge(const Unmatched& other) {
    volume.merge(other.volume);
    auto first = std::tie(time_ns, rank, peer, tag);
    if (const auto others = std::tie(other.time_ns, other.rank, other.peer, other.tag);
        others < first) {
        first = others;
    }
}

void Messages::add_unmatched(const timeline::Operation& op) {
    const Volume message{1, std::max<std::int64_t>(op.bytes(), 0)};
    unmatched_[{op.match, op.site, op.call, op.side}].merge(
        {message, op.posting.start, op.rank, op.peer, op.tag});
}

void Messages::add_transfer(const Job& job, timeline::Operations completed) {
    if (const std::optional<Transfer> transfer = timed_transfer(completed)) {
        const timeline::Operation& receive = *transfer->receive;
        const bool is_local = job.ranks[receive.rank].host == job.ranks[receive.partner.rank].host;
        (is_local ? within_hosts_ : between_hosts_).add(receive.bytes(), transfer->time_ns);
    }
}

void Messages::add_row(std::int32_t rank, const Row& row) {
    for (const auto& [peer, volume] : row) {
        add_pair({rank, peer, volume});
    }
}

void Messages::add_pair(const PairVolume& pair) {
    if (pairs_.size() == 2 * most_pairs) {
        drop_small_pairs();
    }
    pairs_.push_back(pair);
}

void Messages::drop_small_pairs() {
    if (pairs_.size() > most_pairs) {
        const auto end = pairs_.begin() + most_pairs;
        std::nth_element(pairs_.begin(), end, pairs_.end(), IsLarger());
        std::for_each(end, pairs_.end(), [&](const PairVolume& pair) {
            ++dropped_pairs_;
            dropped_messages_ += pair.volume.messages;
        });
        pairs_.resize(most_pairs);
    }
}

void Messages::merge(const Messages& other) {
    for (const PairVolume& pair : other.pairs_) {
        add_pair(pair);
    }
    dropped_pairs_ += other.dropped_pairs_;
    dropped_messages_ += other.dropped_messages_;
    receives_ += other.receives_;
    add_to(sizes_, other.sizes_);
    add_to(within_hosts_, other.within_hosts_);
    add_to(between_hosts_, other.between_hosts_);
    add_to(unmatched_, other.unmatched_);
}

void Messages::finish() {
    drop_small_pairs();
    pairs_.shrink_to_fit();
    std::sort(pairs_.begin(), pairs_.end(), IsLarger());
}

Volume Messages::total() const {
    Volume sum;
    for (const Volume& volume : sizes_) {
        sum.merge(volume);
    }
    return sum;
}

Table Messages::matrix_table() const {
    Columns<PairVolume> columns;
    columns.plain("from", "From", &PairVolume::from);
    columns.plain("to", "To", &PairVolume::to);
    columns.count("messages", "Messages", [](auto& row) { return row.volume.messages; });
    columns.bytes("bytes", "Bytes", [](auto& row) { return row.volume.bytes; });
    return columns.table(pairs(),
                         {.key = "matrix", .title = "Who sends most to whom", .screen_rows = 3});
}

Table Messages::sizes_table() const {
    constexpr std::size_t screen_rows = 6;
    const Volume all = total();
    std::vector<std::size_t> classes;
    for (std::size_t index = 0; index < size_classes; ++index) {
        if (sizes_[index].messages > 0) {
            classes.push_back(index);
        }
    }
    // The screen gets those with most of the messages or of the bytes; both parts are by size.
    const auto weight = [&](std::size_t index) {
        return std::max(1.0 * sizes_[index].messages / all.messages,
                        sizes_[index].bytes / (all.bytes + 1.0));
    };
    if (classes.size() > screen_rows + 1) {
        std::stable_sort(classes.begin(), classes.end(),
                         [&](auto a, auto b) { return weight(a) > weight(b); });
        std::sort(classes.begin(), classes.begin() + screen_rows);
        std::sort(classes.begin() + screen_rows, classes.end());
    }
    Columns<std::size_t> columns;
    columns.bytes("min_bytes", "At least",
                  [](auto& index) { return (std::uint64_t{1} << index) / 2; });
    columns.bytes("max_bytes", "", [](auto& index) { return (std::uint64_t{1} << index) - 1; });
    columns.count("messages", "Messages", [&](auto& index) { return sizes_[index].messages; });
    columns.fraction("share", "Share",
                     [&](auto& index) { return ratio(sizes_[index].messages, all.messages); });
    columns.bytes("bytes", "Bytes", [&](auto& index) { return sizes_[index].bytes; });
    add_speed(columns, "within_host", "Within a host", within_hosts_);
    add_speed(columns, "between_hosts", "Between hosts", between_hosts_);
    return columns.table(classes, {.key = "sizes",
                                   .title = "Message sizes, and the time of the median transfer",
                                   .screen_rows = screen_rows});
}

Table Messages::fit_table() const {
    struct Row : TransferLine {
        const char* path;
        std::int64_t transfers;
    };
    std::vector<Row> rows;
    const auto add = [&](const char* path, const LatencyFit& fit) {
        if (const std::optional<TransferLine> line = fit.line()) {
            rows.push_back({*line, path, fit.transfers()});
        }
    };
    add("within a host", within_hosts_);
    add("between hosts", between_hosts_);
    Columns<Row> columns;
    columns.plain("path", "Fit", &Row::path);
    columns.duration("latency_ns", "Latency",
                     [](auto& row) { return known_if(row.has_latency, row.latency_ns); });
    columns.rate("bytes_per_s", "Bandwidth", [](auto& row) {
        return known_if(row.has_bandwidth, ratio(1e9, row.ns_per_byte));
    });
    columns.count("transfers", "Timed transfers", &Row::transfers);
    return columns.table(rows, {.key = "fit"});
}

Table Messages::unmatched_table(const Job& job) const {
    Columns<decltype(unmatched_)::value_type> columns;
    columns.plain("site", "Site",
                  [&](auto& row) { return site_cell(job, std::get<std::uint32_t>(row.first)); });
    columns.plain("call", "Call", [](auto& row) { return std::get<Call>(row.first); });
    columns.plain("side", "Side", [](auto& row) {
        return std::get<matching::Side>(row.first) == matching::Side::send ? "send" : "receive";
    });
    columns.plain("reason", "Reason",
                  [](auto& row) { return reason_for(std::get<matching::Match>(row.first)); });
    columns.count("messages", "Count", [](auto& row) { return row.second.volume.messages; });
    columns.bytes("bytes", "", [](auto& row) { return row.second.volume.bytes; });
    columns.plain("rank", "Rank", [](auto& row) { return row.second.rank; });
    columns.plain("peer", "Peer", [](auto& row) { return number_or_any(row.second.peer); });
    columns.plain("tag", "Tag", [](auto& row) { return number_or_any(row.second.tag); });
    columns.duration("start_ns", "At", [](auto& row) { return row.second.time_ns; });
    return columns.table(unmatched_,
                         {.key = "unmatched",
                          .title = "Messages that were not matched, and the first of each site",
                          .screen_rows = 3});
}

std::vector<std::string> Messages::notices() const {
    std::vector<std::string> sentences;
    if (dropped_messages_ > 0) {
        sentences.push_back(fmt::format(
            "The matrix stops at {} pairs of ranks and lacks {} between other pairs; --ranks shows "
            "the rows of fewer senders in full.",
            readable_count(most_pairs), counted(dropped_messages_, "message")));
    }
    if (between_hosts_.transfers() > 0) {
        sentences.emplace_back(
            "Times between hosts are only as good as their clocks; 'mpitap info' shows the error.");
    }
    return sentences;
}

}  // namespace mpitap::traffic
