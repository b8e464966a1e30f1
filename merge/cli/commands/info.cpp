#include <algorithm>
#include <array>
#include <tuple>

#include "core/support/text.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/discover/wall_time.hpp"

namespace mpitap::cli {
namespace {

template <typename Number>
Cell number(Number value) {
    return static_cast<std::int64_t>(value);
}

template <typename Number>
Cell number(const std::optional<Number>& value) {
    return value ? number(*value) : Cell();
}

Cell command_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + shell_quoted(word);
    }
    return text_cell(line);
}

/// Of the several lines in which an MPI describes itself.
std::string first_line(std::string_view version) {
    std::string line(trimmed(version.substr(0, version.find_first_of(",\n"))));
    std::replace(line.begin(), line.end(), '\t', ' ');
    return line;
}

Table job_table(const Job& job) {
    constexpr std::array<std::string_view, 3> levels{"regions", "default", "all"};
    const JobEnding ending = job_ending(job);
    const Launch launch = job.launch.value_or(Launch());
    const auto present = std::count_if(job.ranks.begin(), job.ranks.end(),
                                       [](const RankInfo& rank) { return rank.present; });
    Table table{"job", "", {}, {{}}, Layout::fields};
    const auto add = [&](Column column, Cell cell) {
        if (std::holds_alternative<std::monostate>(cell)) {
            column.title.clear();
        }
        table.columns.push_back(std::move(column));
        table.rows[0].push_back(std::move(cell));
    };
    add({"command", "Program"}, command_line(job.command));
    add({"launch_command", "Launched by"}, command_line(launch.command));
    add({"mpi", "MPI"}, text_cell(first_line(job.mpi_version)));
    add({"started", "Started"}, discover::readable_wall_time(job.start_wall_ns));
    add({"start_wall_ns", ""}, job.start_wall_ns);
    add({"duration_ns", "Duration", Unit::nanoseconds}, job.duration_ns);
    add({"ranks", "Ranks", Unit::count}, number(job.ranks.size()));
    add({"traced_ranks", present < std::ssize(job.ranks) ? "Ranks traced" : "", Unit::count},
        number(present));
    add({"events", "Events", Unit::count}, number(job.events));
    add({"level", "Level"}, text_cell(levels[static_cast<std::size_t>(job.level)]));
    add({"state", ""}, text_cell(name_of(ending.state)));
    add({"ending", "Ending"}, ending.sentence);
    add({"exit_status", ""}, number(launch.exit_status));
    add({"id", ""}, job.id);
    return table;
}

/// How far the host's times may be out, as a sort key.
std::tuple<std::uint64_t, bool, std::int64_t> doubt(const Host& host) {
    return {host.violations, !host.fitted,
            std::max(host.maybe_earlier_ns.value_or(never), host.maybe_later_ns.value_or(never))};
}

/// The least certain first. One clock cannot be wrong, so then text leaves those columns out.
Table hosts_table(const Job& job, const Selection& selection) {
    const auto title = [&](const char* words) { return job.hosts.size() > 1 ? words : ""; };
    Table table{"hosts",
                "Hosts",
                {{"host", "Host"},
                 {"ranks", "Ranks"},
                 {"clock", title("Clock")},
                 {"offset_ns", title("Offset"), Unit::nanoseconds},
                 {"drift_ppm", title("Drift ppm")},
                 {"maybe_earlier_ns", title("May be earlier"), Unit::nanoseconds},
                 {"maybe_later_ns", title("May be later"), Unit::nanoseconds},
                 {"violations", title("Violations"), Unit::count}}};
    table.screen_rows = 6;
    std::vector<std::pair<const Host*, RankList>> hosts;
    hosts.reserve(job.hosts.size());
    for (const Host& host : job.hosts) {
        hosts.emplace_back(&host, RankList());
    }
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        if (job.ranks[rank].present && selection.has_rank(rank)) {
            hosts[job.ranks[rank].host].second.push_back(rank);
        }
    }
    std::stable_sort(hosts.begin(), hosts.end(), [](const auto& left, const auto& right) {
        return doubt(*left.first) > doubt(*right.first);
    });
    for (const auto& [host, ranks] : hosts) {
        if (!ranks.empty()) {
            table.rows.push_back({host->name, ranks,
                                  text_cell(host->fitted ? "fitted" : "wall clock"),
                                  host->offset_ns, host->drift_ppm, number(host->maybe_earlier_ns),
                                  number(host->maybe_later_ns), number(host->violations)});
        }
    }
    return table;
}

std::string_view state_of(const RankInfo& rank) {
    constexpr std::array<std::string_view, 4> endings{"unfinished", "finalized", "aborted",
                                                      "exited"};
    return rank.running ? "running" : endings[static_cast<std::size_t>(rank.termination.ending)];
}

Table ranks_table(const Job& job, const Selection& selection) {
    Table table{"ranks",
                "Ranks",
                {{"rank", "Rank"},
                 {"state", "State"},
                 {"code", "Code"},
                 {"host", "Host"},
                 {"pid", "PID"},
                 {"threads", "Threads"},
                 {"events", "Events", Unit::count},
                 {"first_ns", "First", Unit::nanoseconds},
                 {"last_ns", "Last", Unit::nanoseconds}},
                {},
                selection.ranks ? Layout::rows : Layout::hidden};
    for (std::int32_t index = 0; index < std::ssize(job.ranks); ++index) {
        const RankInfo& rank = job.ranks[index];
        if (!selection.has_rank(index)) {
            continue;
        }
        if (rank.present) {
            table.rows.push_back(
                {number(index), text_cell(state_of(rank)),
                 rank.termination.ending > Ending::finalized ? number(rank.termination.code)
                                                             : Cell(),
                 job.hosts[rank.host].name, rank.pid != 0 ? number(rank.pid) : Cell(),
                 number(rank.threads), number(rank.events), rank.first_ns, rank.last_ns});
        } else {
            table.rows.push_back({number(index), text_cell("missing")});
            table.rows.back().resize(table.columns.size());
        }
    }
    return table;
}

Table gaps_table(const Job& job, const Selection& selection) {
    Table table{"gaps",
                "Gaps",
                {{"rank", "Rank"},
                 {"thread", "Thread"},
                 {"from_ns", "From", Unit::nanoseconds},
                 {"to_ns", "To", Unit::nanoseconds},
                 {"events", "Calls lost", Unit::count}}};
    table.screen_rows = 5;
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        for (const Gap& gap : job.ranks[rank].gaps) {
            if (selection.has_rank(rank) && selection.window.overlaps({gap.from_ns, gap.to_ns})) {
                table.rows.push_back({number(rank), number(gap.thread), gap.from_ns,
                                      gap.to_ns == never ? Cell() : gap.to_ns, number(gap.events)});
            }
        }
    }
    return table;
}

Table missing_table(const Job& job, bool all) {
    Table table{"missing", "Missing", {{"sentence", "What"}}, {}, Layout::sentences};
    for (std::string& sentence : missing_notices(job, all)) {
        table.rows.push_back({std::move(sentence)});
    }
    table.screen_rows = table.rows.size();
    table.when_empty = "Nothing.";
    return table;
}

int run_info(const Arguments& arguments) {
    return show(arguments, [&] {
        const Input input = open_input(arguments, "TRACE", Use::glance);
        const Job& job = input.trace->job();
        return Result{
            {job_table(job), hosts_table(job, input.selection), ranks_table(job, input.selection),
             missing_table(job, arguments.has("--all")), gaps_table(job, input.selection)},
            {}};
    });
}

}  // namespace

Command info_command() {
    return {"info", "What ran, where, how it ended, and what is missing",
            Options{trace_argument()} + selection_options() + table_options(), run_info,
            "With --ranks it also lists those ranks one by one."};
}

}  // namespace mpitap::cli
