#include "merge/cli/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"
#include "core/timeline/scope.hpp"
#include "merge/engine/open_trace.hpp"
#include "merge/render/console.hpp"
#include "merge/render/render.hpp"

namespace mpitap::cli {
namespace {

enum class Format : std::uint8_t { text, csv, json };

std::string keys_of(std::span<const Table> tables) {
    std::string keys;
    for (const Table& table : tables) {
        keys += (keys.empty() ? "" : ", ") + table.key;
    }
    return keys;
}

void keep_only(std::string_view key, std::vector<Table>& tables) {
    const std::string keys = keys_of(tables);
    std::erase_if(tables, [&](const Table& table) { return table.key != normalized(key); });
    if (tables.empty()) {
        throw Error(ErrorKind::usage, fmt::format("--table: '{}' is not one of {}", key, keys));
    }
    if (tables.front().layout == Layout::hidden) {
        tables.front().layout = Layout::rows;
        for (Column& column : tables.front().columns) {
            column.title = column.key;
        }
    }
}

}  // namespace

Selection parse_selection(const Arguments& arguments) {
    Selection selection;
    selection.window.from_ns = arguments.parsed("--from", parse_duration).value_or(0);
    selection.window.to_ns = arguments.parsed("--to", parse_duration).value_or(never);
    if (selection.window.from_ns > selection.window.to_ns) {
        throw Error(ErrorKind::usage, "--from is later than --to");
    }
    if (normalized(arguments.value("--ranks").value_or("all")) != "all") {
        selection.ranks = arguments.parsed("--ranks", RankList::parse);
    }
    selection.region = arguments.value("--region");
    return selection;
}

void check_against(const Job& job, const Selection& selection) {
    const auto world_size = std::ssize(job.ranks);
    if (selection.ranks) {
        const std::vector<RankList::Range>& ranges = selection.ranks->ranges();
        if (std::none_of(ranges.begin(), ranges.end(),
                         [&](const RankList::Range& range) { return range.first < world_size; })) {
            throw Error(ErrorKind::usage, fmt::format("--ranks: the job has only {}, from 0",
                                                      counted(world_size, "rank")));
        }
    }
}

Option trace_argument(std::string name) {
    return {std::move(name), "", "A merged file, or a folder that has not been merged",
            Occurs::once};
}

Options selection_options() {
    return {
        {"--ranks", "LIST", "Only these ranks, such as 0,4-7"},
        {"--from", "TIME", "Only calls that reach this time, such as 1.5s or 200ms"},
        {"--to", "TIME", "Only calls that began by this time"},
        {"--region", "NAME", "Only calls inside this region: a name, or a path such as solve/halo"},
        {"--caller", "N",
         "Name each call by its caller N frames up; needs 'mpitap run --callers'"}};
}

std::string repeated_input(const Arguments& arguments,
                           std::initializer_list<std::string_view> without) {
    std::string words = shell_quoted(arguments.values("TRACE").front());
    for (const Option& option : selection_options()) {
        if (arguments.has(option.name) &&
            std::count(without.begin(), without.end(), option.name) == 0) {
            words += " " + option.name + " " + shell_quoted(*arguments.value(option.name));
        }
    }
    return words;
}

Options table_options() {
    return {{"--format", "text|csv|json", "csv and json have every row, in nanoseconds and bytes"},
            {"--table", "KEY", "Only this table; csv holds one, by default the first"},
            {"--all", "", "Every row and whole names in text, instead of one screen"}};
}

std::vector<std::string> Input::notices() const { return missing_notices(trace->job()); }

void Input::print_notices() const {
    for (const std::string& sentence : notices()) {
        render::notice(sentence);
    }
}

Input open_input(const Arguments& arguments, std::string_view positional, Workers& workers) {
    Input input{nullptr, parse_selection(arguments)};
    std::vector<std::string> notices;
    input.trace = engine::open_trace(arguments.values(positional).front(), &notices, workers);
    if (!input.trace) {
        return input;
    }
    const Job& job = input.trace->job();
    std::for_each(notices.begin(), notices.end(), render::notice);
    check_against(job, input.selection);
    if (input.selection.window.from_ns > job.duration_ns && workers.leads()) {
        render::notice(fmt::format("--from {} is after the trace's end at {}",
                                   readable_duration(input.selection.window.from_ns),
                                   readable_duration(job.duration_ns)));
    }
    const auto parse_frames = [](std::string_view text) {
        return parse_whole_number(text, 0, 255);
    };
    const auto frames = arguments.parsed("--caller", parse_frames).value_or(0);
    try {
        static_cast<void>(timeline::Scope(*input.trace, input.selection));  // finds the region
        if (frames > 0) {
            timeline::group_by_caller(*input.trace, frames);
        }
    } catch (const Error& error) {
        throw Error(error.kind(), arguments.values(positional).front() + ": " + error.what());
    }
    return input;
}

int show(const Arguments& arguments, const std::function<std::optional<Result>()>& analyse) {
    const auto parse_format = [](std::string_view text) {
        return static_cast<Format>(choose(text, {"text", "csv", "json"}));
    };
    const Format format = arguments.parsed("--format", parse_format).value_or(Format::text);
    std::optional<Result> answer = analyse();
    if (!answer) {
        return exit_status::done;
    }
    Result& result = *answer;
    if (const auto key = arguments.value("--table")) {
        keep_only(*key, result.tables);
    }
    if (format == Format::text) {
        render::print(render::render_text(result.tables, arguments.has("--all")
                                                             ? render::TextSize::all
                                                             : render::TextSize::screen));
    } else if (format == Format::json) {
        render::print(render::render_json(result.tables));
    } else if (!result.tables.empty()) {
        render::print(render::render_csv(result.tables.front()));
        if (result.tables.size() > 1) {
            render::notice(fmt::format("this is table {}; --table also takes {}",
                                       result.tables.front().key,
                                       keys_of(std::span(result.tables).subspan(1))));
        }
    }
    std::for_each(result.notices.begin(), result.notices.end(), render::notice);
    return exit_status::done;
}

int show_shared(const Arguments& arguments, const std::function<Result(Workers&)>& analyse) {
    return show(arguments, [&] {
        std::optional<Result> result;
        share_work(arguments, [&](Workers& workers) {
            Result own = analyse(workers);
            if (workers.leads()) {
                result = std::move(own);
            }
        });
        return result;
    });
}

Command analysis_command(std::string name, std::string summary, Analyse analyse,
                         const Options& own_options, std::string details) {
    const auto run = [analyse = std::move(analyse)](const Arguments& arguments) {
        return show_shared(arguments, [&](Workers& workers) {
            const Input input = open_input(arguments, "TRACE", workers);
            if (!input.trace) {
                return Result();
            }
            Result result = analyse(*input.trace, input.selection, arguments);
            const std::vector<std::string> missing = input.notices();
            result.notices.insert(result.notices.begin(), missing.begin(), missing.end());
            return result;
        });
    };
    return {std::move(name), std::move(summary),
            Options{trace_argument()} + own_options + selection_options() + table_options() +
                sharing_options(),
            run, std::move(details)};
}

}  // namespace mpitap::cli
