#include "core/analysis/diagnose/pending_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/diagnose/wording.hpp"
#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"

namespace mpitap::diagnose {
namespace {

constexpr std::size_t rows_on_screen = 4;

bool is_selected(const Selection& selection, std::int32_t rank, std::int64_t start_ns) {
    // What never finished reaches into every later window.
    return selection.has_rank(rank) && start_ns <= selection.window.to_ns;
}

RankList sorted_list(std::vector<std::int32_t> ranks) {
    sort_and_unique(ranks);
    return RankList(ranks);
}

/// In order.
std::vector<std::uint64_t> requests_awaited_by(const RankState& rank) {
    std::vector<std::uint64_t> requests;
    for (const ThreadState& thread : rank.threads) {
        for (const std::span<const std::uint64_t> more : thread.awaited) {
            requests.insert(requests.end(), more.begin(), more.end());
        }
    }
    sort_and_unique(requests);
    return requests;
}

std::string describe_call_groups(const Job& job, const IncompleteCollective& incomplete) {
    constexpr std::size_t most_shown = 3;
    std::string text;
    for (std::size_t index = 0; index < std::min(incomplete.call_groups.size(), most_shown);
         ++index) {
        const CallGroup& call_group = incomplete.call_groups[index];
        text += fmt::format(
            "{}{} called {}{}", index == 0 ? "" : "; ", wording::ranks(call_group.ranks),
            call_at(job, call_group.call, call_group.site),
            call_group.root < 0 ? "" : fmt::format(" with root {}", call_group.root));
    }
    if (incomplete.call_groups.size() > most_shown) {
        text += "; and " + counted(std::ssize(incomplete.call_groups) - most_shown, "more way");
    }
    return text;
}

std::string describe_near_miss(const Job& job, const NearMiss& miss) {
    const OpenOperation& receive = *miss.receive;
    const std::string who =
        fmt::format("{} on rank {}", call_at(job, receive.call, receive.site), receive.rank);
    switch (miss.differs) {
        case NearMiss::Field::tag:
            return fmt::format("{} expects tag {}", who, receive.tag);
        case NearMiss::Field::comm:
            return fmt::format("{} listens on {}", who, wording::comm(job, receive.comm));
        case NearMiss::Field::sender:
            return fmt::format("{} expects it from rank {}", who, receive.peer);
        default:
            return fmt::format("{} expects such a message", who);
    }
}

/// Unreceived messages from one call site, with the same kind of near miss.
struct LostSends {
    ChannelPattern example;
    const Unreceived* messages = nullptr;
    std::optional<NearMiss> miss;
    std::int64_t count = 0;
    std::vector<std::int32_t> senders;
    std::vector<std::int32_t> receivers;
};

std::string describe(const Job& job, const LostSends& sends) {
    const ChannelPattern& example = sends.example;
    const Unreceived& send = *sends.messages;
    const bool is_one_channel = sends.senders.size() == 1;
    return fmt::format("{} of {}{} from rank {} to rank {} with tag {}{}{}.",
                       counted(sends.count, "message"), call_at(job, send.call, send.site),
                       is_one_channel ? "," : ", such as", example.sender, example.receiver,
                       example.tag,
                       example.comm == world_comm ? "" : " on " + wording::comm(job, example.comm),
                       sends.miss ? ". Near miss: " + describe_near_miss(job, *sends.miss) : "");
}

}  // namespace

Table PendingTables::collective_mismatches() const {
    struct Row {
        const char* kind;
        std::uint32_t comm;
        std::uint64_t ordinal;
        RankList ranks;
        std::string sentence;
    };
    std::vector<Row> rows;
    for (const auto& [comm, fault] : pending.first_faults()) {
        const IncompleteCollective& incomplete = fault;
        std::vector<std::int32_t> entered;
        for (const CallGroup& call_group : incomplete.call_groups) {
            entered.insert(entered.end(), call_group.ranks.begin(), call_group.ranks.end());
        }
        std::sort(entered.begin(), entered.end());
        // Others that have not entered it may yet do so.
        std::vector<std::int32_t> skipped = everyone_in(job.comms[comm]);
        std::erase_if(skipped, [&](std::int32_t rank) {
            return rank < 0 || !last_calls.entered_finalize(rank) || !last_calls.is_whole(rank) ||
                   std::binary_search(entered.begin(), entered.end(), rank);
        });
        const bool is_mismatch = incomplete.match == Match::mismatched;
        entered.insert(entered.end(), skipped.begin(), skipped.end());
        if ((!is_mismatch && skipped.empty()) ||
            std::none_of(entered.begin(), entered.end(), [&](auto rank) {
                return is_selected(selection, rank, incomplete.first_ns);
            })) {
            continue;
        }
        const bool is_one_call =
            std::all_of(incomplete.call_groups.begin(), incomplete.call_groups.end(),
                        [&](const CallGroup& call_group) {
                            return call_group.call == incomplete.call_groups[0].call;
                        });
        const std::string sentence = fmt::format(
            "As collective {} on {}, {}{}.", readable_count(incomplete.ordinal + 1),
            wording::comm(job, comm), describe_call_groups(job, incomplete),
            skipped.empty() ? ""
                            : "; " + wording::ranks(skipped) + " went on to MPI_Finalize instead");
        const char* kind = !is_mismatch ? "skipped" : is_one_call ? "root" : "order";
        rows.push_back({kind, comm, incomplete.ordinal, sorted_list(entered), sentence});
    }
    Columns<Row> columns;
    columns.plain("kind", "", &Row::kind);
    columns.plain("comm", "", &Row::comm);
    columns.plain("ordinal", "", &Row::ordinal);
    columns.plain("ranks", "", &Row::ranks);
    columns.plain("sentence", "Mismatch", &Row::sentence);
    return columns.table(
        rows,
        {.key = "collective_mismatches",
         .title =
             "Collectives that the members did not enter alike (the first on each communicator)",
         .layout = Layout::sentences,
         .screen_rows = rows_on_screen});
}

Table PendingTables::unreceived_sends() const {
    constexpr int no_miss = 4;
    std::map<std::tuple<int, std::uint32_t, Call>, LostSends> groups;
    for (const auto& [channel, send] : pending.queues().unreceived()) {
        if (!is_selected(selection, channel.sender, send.start_ns) &&
            !is_selected(selection, channel.receiver, send.start_ns)) {
            continue;
        }
        const std::optional<NearMiss> miss = pending.queues().near_miss(channel);
        LostSends& group =
            groups[{miss ? static_cast<int>(miss->differs) : no_miss, send.site, send.call}];
        if (group.count == 0) {
            group = {channel, &send, miss, 0, {}, {}};
        }
        group.count += send.count;
        group.senders.push_back(channel.sender);
        group.receivers.push_back(channel.receiver);
    }
    constexpr std::array misses{"tag", "comm", "sender", "receiver"};
    Columns<LostSends> columns;
    columns.plain("call", "", [](auto& row) { return row.messages->call; });
    columns.plain("site", "", [&](auto& row) { return site_cell(job, row.messages->site); });
    columns.count("count", "", &LostSends::count);
    columns.plain("senders", "", [](auto& row) { return sorted_list(row.senders); });
    columns.plain("receivers", "", [](auto& row) { return sorted_list(row.receivers); });
    columns.plain("rank", "", [](auto& row) { return row.example.sender; });
    columns.plain("peer", "", [](auto& row) { return row.example.receiver; });
    columns.plain("tag", "", [](auto& row) { return row.example.tag; });
    columns.plain("comm", "", [](auto& row) { return row.example.comm; });
    columns.bytes("bytes", "", [](auto& row) {
        return known_if(row.messages->bytes >= 0, row.messages->bytes);
    });
    columns.plain("near_miss", "", [&](auto& row) {
        return text_cell(row.miss ? misses[static_cast<int>(row.miss->differs)] : "");
    });
    columns.plain("sentence", "Sends", [&](auto& row) { return describe(job, row); });
    return columns.table(values_of(groups), {.key = "unreceived_sends",
                                             .title = "Sends that nobody has received",
                                             .layout = Layout::sentences,
                                             .screen_rows = rows_on_screen});
}

Table PendingTables::open_requests() const {
    enum Fate : std::uint8_t { leaked, awaited, open };
    struct Requests {
        std::int64_t count = 0;
        std::vector<std::int32_t> ranks;
    };
    std::map<std::tuple<Fate, std::uint32_t, Call>, Requests> groups;
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        // The others' requests may have ended unseen.
        if (!selection.has_rank(rank) || last_calls.is_end_lost(rank) ||
            last_calls.is_paused(rank)) {
            continue;
        }
        const auto add = [&](Fate fate, std::uint32_t site, Call call, std::int64_t count) {
            Requests& group = groups[{fate, site, call}];
            group.count += count;
            if (group.ranks.empty() || group.ranks.back() != rank) {
                group.ranks.push_back(rank);
            }
        };
        const std::vector<std::uint64_t> waited_for = requests_awaited_by(states.ranks[rank]);
        const Fate otherwise = last_calls.entered_finalize(rank) ? leaked : open;
        for (const OpenRequest& one : pending.of(rank).requests) {
            if (one.is_listed) {
                const bool is_awaited =
                    std::binary_search(waited_for.begin(), waited_for.end(), one.request);
                add(is_awaited ? awaited : otherwise, one.site, one.call, 1);
            }
        }
        for (const auto& [place, count] : pending.of(rank).leaked) {
            add(otherwise, place.first, place.second, count);
        }
    }
    constexpr std::array fates{"open at MPI_Finalize", "being waited for", "not waited for yet"};
    Columns<decltype(groups)::value_type> columns;
    columns.count("count", "Count", [](auto& row) { return row.second.count; });
    columns.plain("call", "Call", [](auto& row) { return std::get<Call>(row.first); });
    columns.plain("site", "Site",
                  [&](auto& row) { return site_cell(job, std::get<std::uint32_t>(row.first)); });
    columns.plain("ranks", "Ranks", [](auto& row) { return RankList(row.second.ranks); });
    columns.plain("fate", "Fate", [&](auto& row) { return fates[std::get<Fate>(row.first)]; });
    return columns.table(groups, {.key = "open_requests",
                                  .title = "Requests never completed",
                                  .screen_rows = rows_on_screen});
}

}  // namespace mpitap::diagnose
