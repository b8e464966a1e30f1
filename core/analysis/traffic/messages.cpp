#include "core/analysis/traffic/messages.hpp"

#include <fmt/core.h>

#include <algorithm>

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
        case matching::Match::overflow:
            return "too many open";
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

}  // namespace

void Messages::add(matching::Operations operations) {
    for (const matching::Operation* operation : operations) {
        if (operation->side == matching::Side::send && operation->posting.selected &&
            operation->closing != matching::Closing::cancelled) {
            add_send(*operation);
        }
    }
    add_transfer(operations);
}

void Messages::add_send(const matching::Operation& send) {
    const std::int64_t bytes = std::max<std::int64_t>(send.bytes, 0);
    const auto add_to = [&](Volume& volume) {
        volume = {volume.messages + 1, volume.bytes + bytes};
    };
    add_to(sizes_[size_class(bytes)]);
    if (send.peer < 0) {
        return;
    }
    const std::uint64_t key = pair_key(send.rank, send.peer);
    if (const auto place = pairs_.find(key); place != pairs_.end()) {
        add_to(place.value());
    } else {
        add_to(pairs_.size() < most_pairs ? pairs_[key] : past_limit_);
    }
}

void Messages::add_transfer(matching::Operations operations) {
    const std::optional<Transfer> transfer = timed_transfer(operations);
    if (transfer && transfer->receive->completion.selected) {
        const bool is_local =
            job_.ranks[transfer->receive->rank].host == job_.ranks[transfer->receive->peer].host;
        (is_local ? within_hosts_ : between_hosts_)
            .add(transfer->receive->bytes, transfer->time_ns);
    }
}

void Messages::add_unmatched(const matching::Operation& operation) {
    if (!operation.posting.selected) {
        return;
    }
    Unmatched& sum = unmatched_[{operation.match, operation.site, operation.call, operation.side}];
    const Volume volume{sum.volume.messages + 1,
                        sum.volume.bytes + std::max<std::int64_t>(operation.bytes, 0)};
    if (std::pair(operation.posting.start, operation.rank) < std::pair(sum.time_ns, sum.rank)) {
        sum = {{}, operation.posting.start, operation.rank, operation.peer, operation.tag};
    }
    sum.volume = volume;
}

Volume Messages::total() const {
    Volume sum;
    for (const Volume& volume : sizes_) {
        sum = {sum.messages + volume.messages, sum.bytes + volume.bytes};
    }
    return sum;
}

std::vector<PairVolume> Messages::pairs() const {
    std::vector<PairVolume> pairs;
    pairs.reserve(pairs_.size());
    for (const auto& [key, volume] : pairs_) {
        pairs.push_back(
            {static_cast<std::int32_t>(key >> 32U), static_cast<std::int32_t>(key), volume});
    }
    const auto order = [](const PairVolume& pair) {
        return std::tuple(-pair.volume.bytes, -pair.volume.messages, pair.from, pair.to);
    };
    std::sort(pairs.begin(), pairs.end(),
              [&](const auto& a, const auto& b) { return order(a) < order(b); });
    return pairs;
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

Table Messages::unmatched_table() const {
    Columns<decltype(unmatched_)::value_type> columns;
    columns.plain("site", "Site",
                  [&](auto& row) { return site_cell(job_, std::get<std::uint32_t>(row.first)); });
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
    if (past_limit_.messages > 0) {
        sentences.push_back(fmt::format(
            "The matrix stops at {} pairs of ranks and lacks {} between other pairs; --ranks shows "
            "the rows of fewer senders in full.",
            readable_count(most_pairs), counted(past_limit_.messages, "message")));
    }
    if (between_hosts_.transfers() > 0) {
        sentences.emplace_back(
            "Times between hosts are only as good as their clocks; 'mpitap info' shows the error.");
    }
    return sentences;
}

}  // namespace mpitap::traffic
