#include "core/analysis/traffic/messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/units.hpp"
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

void append_speed(std::vector<Cell>& row, const std::optional<LatencyFit::Typical>& typical) {
    if (typical) {
        row.insert(row.end(),
                   {rounded(typical->time_ns), ratio(typical->bytes * 1e9, typical->time_ns)});
    } else {
        row.resize(row.size() + 2);
    }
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
    Table table{.key = "matrix",
                .title = "Who sends most to whom",
                .columns = {{"from", "From"},
                            {"to", "To"},
                            {"messages", "Messages", Unit::count},
                            {"bytes", "Bytes", Unit::bytes}},
                .screen_rows = 3};
    table.rows.reserve(pairs_.size());
    for (const PairVolume& pair : pairs()) {
        table.rows.push_back({std::int64_t{pair.from}, std::int64_t{pair.to}, pair.volume.messages,
                              pair.volume.bytes});
    }
    return table;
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
    const bool within = within_hosts_.transfers() > 0;
    const bool between = between_hosts_.transfers() > 0;
    Table table{
        .key = "sizes",
        .title = "Message sizes, and the time of the median transfer",
        .columns = {{"min_bytes", "At least", Unit::bytes},
                    {"max_bytes", "", Unit::bytes},
                    {"messages", "Messages", Unit::count},
                    {"share", "Share", Unit::fraction},
                    {"bytes", "Bytes", Unit::bytes},
                    {"within_host_ns", within ? "Within a host" : "", Unit::nanoseconds},
                    {"within_host_bytes_per_s", within ? "Throughput" : "", Unit::bytes_per_second},
                    {"between_hosts_ns", between ? "Between hosts" : "", Unit::nanoseconds},
                    {"between_hosts_bytes_per_s", between ? "Throughput" : "",
                     Unit::bytes_per_second}},
        .screen_rows = screen_rows};
    for (const std::size_t index : classes) {
        const Volume& volume = sizes_[index];
        const std::uint64_t limit = std::uint64_t{1} << index;
        table.rows.push_back({static_cast<std::int64_t>(limit / 2),
                              static_cast<std::int64_t>(limit - 1), volume.messages,
                              ratio(volume.messages, all.messages), volume.bytes});
        append_speed(table.rows.back(), within_hosts_.typical(index));
        append_speed(table.rows.back(), between_hosts_.typical(index));
    }
    return table;
}

Table Messages::fit_table() const {
    Table table{.key = "fit",
                .title = "",
                .columns = {{"path", "Fit"},
                            {"latency_ns", "Latency", Unit::nanoseconds},
                            {"bytes_per_s", "Bandwidth", Unit::bytes_per_second},
                            {"transfers", "Timed transfers", Unit::count}}};
    const auto add = [&](const char* path, const LatencyFit& fit) {
        if (const std::optional<TransferLine> line = fit.line()) {
            table.rows.push_back(
                {std::string(path), line->has_latency ? Cell(rounded(line->latency_ns)) : Cell(),
                 line->has_bandwidth ? ratio(1e9, line->ns_per_byte) : Cell(), fit.transfers()});
        }
    };
    add("within a host", within_hosts_);
    add("between hosts", between_hosts_);
    return table;
}

Table Messages::unmatched_table() const {
    Table table{.key = "unmatched",
                .title = "Messages that were not matched, and the first of each site",
                .columns = {{"site", "Site"},
                            {"call", "Call"},
                            {"side", "Side"},
                            {"reason", "Reason"},
                            {"messages", "Count", Unit::count},
                            {"bytes", "", Unit::bytes},
                            {"rank", "Rank"},
                            {"peer", "Peer"},
                            {"tag", "Tag"},
                            {"start_ns", "At", Unit::nanoseconds}},
                .screen_rows = 3};
    for (const auto& [key, sum] : unmatched_) {
        const auto [match, site, call, side] = key;
        table.rows.push_back({text_cell(job_.sites[site].location), std::string(info(call).name),
                              std::string(side == matching::Side::send ? "send" : "receive"),
                              std::string(reason_for(match)), sum.volume.messages, sum.volume.bytes,
                              std::int64_t{sum.rank}, number_or_any(sum.peer),
                              number_or_any(sum.tag), sum.time_ns});
    }
    return table;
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
