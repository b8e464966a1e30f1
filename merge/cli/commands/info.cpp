#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "core/support/sorting.hpp"
#include "core/support/text.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/discover/wall_time.hpp"
#include "merge/engine/open_trace.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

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
    Fields fields;
    fields.plain("command", "Program", command_line(job.command));
    fields.plain("launch_command", "Launched by", command_line(launch.command));
    fields.plain("mpi", "MPI", text_cell(first_line(job.mpi_version)));
    fields.plain("started", "Started", discover::readable_wall_time(job.start_wall_ns));
    fields.plain("start_wall_ns", "", job.start_wall_ns);
    fields.duration("duration_ns", "Duration", job.duration_ns);
    fields.count("ranks", "Ranks", job.ranks.size());
    fields.count("traced_ranks", present < std::ssize(job.ranks) ? "Ranks traced" : "", present);
    fields.count("events", "Events", job.events);
    fields.plain("level", "Level", levels[static_cast<std::size_t>(job.level)]);
    fields.plain("state", "", name_of(ending.state));
    fields.plain("ending", "Ending", ending.sentence);
    fields.plain("exit_status", "", launch.exit_status);
    fields.plain("id", "", job.id);
    return without_unknown_columns(fields.table("job"));
}

/// How far the host's times may be out, as a sort key.
std::tuple<std::uint64_t, bool, std::int64_t> doubt(const Host& host) {
    return {host.violations, !host.fitted,
            std::max(host.maybe_earlier_ns.value_or(never), host.maybe_later_ns.value_or(never))};
}

/// The least certain first. One clock cannot be wrong, so then text leaves those columns out.
Table hosts_table(const Job& job, const Selection& selection) {
    struct Row : Host {
        RankList ranks;
    };
    std::vector<Row> rows;
    rows.reserve(job.hosts.size());
    for (const Host& host : job.hosts) {
        rows.push_back({host, {}});
    }
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        if (job.ranks[rank].present && selection.has_rank(rank)) {
            rows[job.ranks[rank].host].ranks.push_back(rank);
        }
    }
    std::erase_if(rows, [](auto& row) { return row.ranks.empty(); });
    sort_largest_first(rows, doubt);
    const auto title = [&](const char* words) { return job.hosts.size() > 1 ? words : ""; };
    Columns<Row> columns;
    columns.plain("host", "Host", &Row::name);
    columns.plain("ranks", "Ranks", &Row::ranks);
    columns.plain("clock", title("Clock"),
                  [](auto& row) { return row.fitted ? "fitted" : "wall clock"; });
    columns.duration("offset_ns", title("Offset"), &Row::offset_ns);
    columns.plain("drift_ppm", title("Drift ppm"), &Row::drift_ppm);
    columns.duration("maybe_earlier_ns", title("May be earlier"), &Row::maybe_earlier_ns);
    columns.duration("maybe_later_ns", title("May be later"), &Row::maybe_later_ns);
    columns.count("violations", title("Violations"), &Row::violations);
    return columns.table(rows, {.key = "hosts", .title = "Hosts", .screen_rows = 6});
}

std::string_view state_of(const RankInfo& rank) {
    constexpr std::array<std::string_view, 4> endings{"unfinished", "finalized", "aborted",
                                                      "exited"};
    return !rank.present  ? "missing"
           : rank.running ? "running"
                          : endings[static_cast<std::size_t>(rank.termination.ending)];
}

Table ranks_table(const Job& job, const Selection& selection) {
    std::vector<std::int32_t> rows(job.ranks.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::erase_if(rows, [&](std::int32_t rank) { return !selection.has_rank(rank); });
    const auto if_present = [&](auto get) {
        return [&job, get](std::int32_t rank) {
            const RankInfo& known = job.ranks[rank];
            return known.present ? std::optional(std::invoke(get, known)) : std::nullopt;
        };
    };
    Columns<std::int32_t> columns;
    columns.plain("rank", "Rank", std::identity());
    columns.plain("state", "State", [&](auto& rank) { return state_of(job.ranks[rank]); });
    columns.plain("code", "Code",
                  if_present([](auto& rank) { return rank.termination.known_code(); }));
    columns.plain("host", "Host",
                  if_present([&](auto& rank) { return job.hosts[rank.host].name; }));
    columns.plain("pid", "PID",
                  if_present([](auto& rank) { return known_if(rank.pid != 0, rank.pid); }));
    columns.plain("threads", "Threads", if_present(&RankInfo::threads));
    columns.count("events", "Events", if_present(&RankInfo::events));
    columns.duration("first_ns", "First", if_present(&RankInfo::first_ns));
    columns.duration("last_ns", "Last", if_present(&RankInfo::last_ns));
    return columns.table(rows, {.key = "ranks",
                                .title = "Ranks",
                                .layout = selection.ranks ? Layout::rows : Layout::hidden});
}

Table gaps_table(const Job& job, const Selection& selection) {
    struct Row : Gap {
        std::int32_t rank;
    };
    std::vector<Row> rows;
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        for (const Gap& gap : job.ranks[rank].gaps) {
            if (selection.has_rank(rank) && selection.window.overlaps({gap.from_ns, gap.to_ns})) {
                rows.push_back({gap, rank});
            }
        }
    }
    Columns<Row> columns;
    columns.plain("rank", "Rank", &Row::rank);
    columns.plain("thread", "Thread", &Row::thread);
    columns.duration("from_ns", "From", &Row::from_ns);
    columns.duration("to_ns", "To",
                     [](auto& row) { return known_if(row.to_ns != never, row.to_ns); });
    columns.count("events", "Calls lost", &Row::events);
    return columns.table(rows, {.key = "gaps", .title = "Gaps", .screen_rows = 5});
}

Table missing_table(const Job& job, bool all) {
    const std::vector<std::string> rows = missing_notices(job, all);
    Columns<std::string> columns;
    columns.plain("sentence", "What", std::identity());
    return columns.table(rows, {.key = "missing",
                                .title = "Missing",
                                .layout = Layout::sentences,
                                .screen_rows = rows.size(),
                                .when_empty = "Nothing."});
}

int run_info(const Arguments& arguments) {
    return show(arguments, [&] {
        const Selection selection = parse_selection(arguments);
        std::vector<std::string> notices;
        const Job job = engine::open_job(arguments.values("TRACE").front(), &notices);
        std::for_each(notices.begin(), notices.end(), render::notice);
        check_against(job, selection);
        return Result{{job_table(job), hosts_table(job, selection), ranks_table(job, selection),
                       missing_table(job, arguments.has("--all")), gaps_table(job, selection)},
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
