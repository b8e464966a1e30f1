#include "core/analysis/compare/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/support/units.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::compare {
namespace {

using Number = Spread::Number;

/// Runs of one program differ by about this much anyway.
constexpr double noise = 0.02;

Number time_per_rank(const profile::CallProfile* call, const ProfiledRun& run) {
    return call == nullptr ? 0 : call->statistics.exclusive_ns.total() / run.ranks();
}

Number mean_unseen(const ProfiledRun& run) { return run.profile.efficiency.unseen_ns.mean(); }

std::string more_or_less(Number time_ns) {
    return readable_duration(std::abs(time_ns)) + (time_ns < 0 ? " less" : " more");
}

const profile::CallProfile& either(const CallPair& pair) {
    return pair.b != nullptr ? *pair.b : *pair.a;
}

std::vector<CallPair> pair_calls(const ProfiledRun& a, const ProfiledRun& b) {
    std::map<Call, CallPair> by_call;
    for (const profile::CallProfile& call : a.profile.calls) {
        by_call[call.call].a = &call;
    }
    for (const profile::CallProfile& call : b.profile.calls) {
        by_call[call.call].b = &call;
    }
    std::vector<CallPair> pairs;
    pairs.reserve(by_call.size());
    for (const auto& [call, pair] : by_call) {
        pairs.push_back(pair);
    }
    return pairs;
}

class Comparison {
public:
    Comparison(const ProfiledRun& a, const ProfiledRun& b)
        : a_(a), b_(b), calls_(by_change(pair_calls(a, b))), sites_(by_change(pair_sites(a, b))) {}

    [[nodiscard]] Table verdict() const {
        const auto ranks = [](const ProfiledRun& run) { return std::ssize(run.job.ranks); };
        const auto describe = [&](const ProfiledRun& run) {
            return fmt::format("{} on {}. {}", readable_duration(run.profile.elapsed_ns),
                               counted(ranks(run), "rank"), job_ending(run.job).sentence);
        };
        const Number a_ns = a_.profile.elapsed_ns;
        const Number b_ns = b_.profile.elapsed_ns;
        const Cell scaling =
            ranks(a_) == ranks(b_) ? Cell() : ratio(a_ns * ranks(a_), b_ns * ranks(b_));
        return {.key = "verdict",
                .title = "",
                .columns = {{"a", "A"},
                            {"b", "B"},
                            {"sentence", "Change"},
                            {"a_ranks", "", Unit::count},
                            {"b_ranks", "", Unit::count},
                            {"speedup", ""},
                            {"strong_scaling", "Strong scaling", Unit::fraction},
                            {"weak_scaling", "Weak scaling", Unit::fraction}},
                .rows = {{describe(a_), describe(b_), describe_change(), std::int64_t{ranks(a_)},
                          std::int64_t{ranks(b_)}, ratio(a_ns, b_ns), scaling,
                          ranks(a_) == ranks(b_) ? Cell() : ratio(a_ns, b_ns)}},
                .layout = Layout::fields};
    }

    [[nodiscard]] Table times() const {
        Table table{.key = "times", .title = "", .columns = {{"figure", ""}, {"name", "Time"}}};
        add_time_columns(table);
        const auto add = [&](const char* figure, const char* name, Number a_ns, Number b_ns) {
            table.rows.push_back({std::string(figure), std::string(name)});
            append_times(table.rows.back(), a_ns, b_ns);
        };
        add("elapsed", "Elapsed", a_.profile.elapsed_ns, b_.profile.elapsed_ns);
        if (calls_known()) {
            const profile::Efficiency& a = a_.profile.efficiency;
            const profile::Efficiency& b = b_.profile.efficiency;
            add("mean_mpi", "In MPI, mean rank", a.mpi_ns.mean(), b.mpi_ns.mean());
            add("mean_outside", "Outside MPI, mean rank", a.outside_ns.mean(), b.outside_ns.mean());
            add("max_outside", "Outside MPI, busiest rank", a.outside_ns.max(), b.outside_ns.max());
            add("total_outside", "Outside MPI, all ranks", a.outside_ns.total(),
                b.outside_ns.total());
            if (mean_unseen(a_) + mean_unseen(b_) > 0) {
                add("mean_unseen", "Not recorded, mean rank", mean_unseen(a_), mean_unseen(b_));
            }
        }
        return table;
    }

    [[nodiscard]] Table efficiency() const {
        Table table{.key = "efficiency",
                    .title = "",
                    .columns = {{"figure", ""},
                                {"name", "Efficiency"},
                                {"a", "A", Unit::fraction},
                                {"b", "B", Unit::fraction},
                                {"change", "Change", Unit::fraction}}};
        for (const profile::EfficiencyFigure& figure : profile::efficiency_figures) {
            const Cell a = (a_.profile.efficiency.*figure.value)();
            const Cell b = (b_.profile.efficiency.*figure.value)();
            const bool known =
                std::holds_alternative<double>(a) && std::holds_alternative<double>(b);
            table.rows.push_back(
                {std::string(figure.key), std::string(figure.name), a, b,
                 known ? Cell(std::get<double>(b) - std::get<double>(a)) : Cell()});
        }
        return table;
    }

    [[nodiscard]] Table calls() const {
        Table table{.key = "calls",
                    .title = "Calls that changed most, for the mean rank",
                    .columns = {},
                    .screen_rows = 5};
        add_call_columns(table, true);
        for (const CallPair& pair : calls_) {
            append_call(table.rows.emplace_back(), pair);
        }
        return table;
    }

    [[nodiscard]] Table sites() const {
        Table table{.key = "sites",
                    .title = "Sites that changed most, for the mean rank",
                    .columns = {{"site", "Site"}, {"a_site", ""}, {"b_site", ""}},
                    .screen_rows = 8};
        add_call_columns(table, false);
        const bool any_note = std::any_of(sites_.begin(), sites_.end(), [&](const CallPair& pair) {
            return !note(pair).empty();
        });
        table.columns.push_back({"note", any_note ? "Note" : ""});
        for (const CallPair& pair : sites_) {
            table.rows.push_back({text_cell(location(pair)), text_cell(location(pair.a, a_)),
                                  text_cell(location(pair.b, b_))});
            append_call(table.rows.back(), pair);
            table.rows.back().emplace_back(note(pair));
        }
        return table;
    }

private:
    [[nodiscard]] Number change(const CallPair& pair) const {
        return time_per_rank(pair.b, b_) - time_per_rank(pair.a, a_);
    }

    /// The largest first, but init and finalize last. None if one run has no calls on record.
    [[nodiscard]] std::vector<CallPair> by_change(std::vector<CallPair> pairs) const {
        const auto order = [&](const CallPair& pair) {
            return std::pair(either(pair).is_start_or_end(), -std::abs(change(pair)));
        };
        std::stable_sort(pairs.begin(), pairs.end(),
                         [&](const CallPair& x, const CallPair& y) { return order(x) < order(y); });
        return calls_known() ? pairs : std::vector<CallPair>();
    }

    [[nodiscard]] bool calls_known() const {
        return a_.profile.efficiency.outside_ns.ranks() > 0 &&
               b_.profile.efficiency.outside_ns.ranks() > 0;
    }

    static std::string location(const profile::CallProfile* call, const ProfiledRun& run) {
        return call == nullptr ? "" : run.job.sites[call->site].location;
    }

    [[nodiscard]] std::string location(const CallPair& pair) const {
        return pair.b != nullptr ? location(pair.b, b_) : location(pair.a, a_);
    }

    [[nodiscard]] std::string note(const CallPair& pair) const {
        if (pair.a == nullptr || pair.b == nullptr) {
            return pair.a == nullptr ? "new" : "gone";
        }
        const Site& was = a_.job.sites[pair.a->site];
        const Site& is = b_.job.sites[pair.b->site];
        if (was.line != 0 && was.line != is.line) {
            return fmt::format("was line {}", was.line);
        }
        return was.location == is.location ? "" : "moved";
    }

    [[nodiscard]] std::string describe_change() const {
        const Number a_ns = a_.profile.elapsed_ns;
        const Number b_ns = b_.profile.elapsed_ns;
        if (a_ns == 0 || b_ns == 0) {
            return "One of the runs has no time to compare.";
        }
        for (const auto& [name, run] : {std::pair("A", &a_), std::pair("B", &b_)}) {
            if (job_ending(run->job).state != JobState::finished) {
                return fmt::format("{} did not finish, so the times do not say which is faster.",
                                   name);
            }
        }
        std::string text =
            std::abs(b_ns - a_ns) <= noise * a_ns
                ? "B takes about as long as A."
                : fmt::format("B is {}: it takes {} {} time.", b_ns > a_ns ? "slower" : "faster",
                              readable_percent(std::abs(b_ns - a_ns) / a_ns),
                              b_ns > a_ns ? "more" : "less");
        if (!calls_known()) {
            return text;
        }
        if (std::abs(mean_unseen(a_) - mean_unseen(b_)) > noise * a_ns) {
            return text + " Different parts of the runs were recorded.";
        }
        const profile::Efficiency& a = a_.profile.efficiency;
        const profile::Efficiency& b = b_.profile.efficiency;
        text += fmt::format(" The mean rank spends {} outside MPI and {} in it.",
                            more_or_less(b.outside_ns.mean() - a.outside_ns.mean()),
                            more_or_less(b.mpi_ns.mean() - a.mpi_ns.mean()));
        if (!sites_.empty() && !either(sites_.front()).is_start_or_end() &&
            std::abs(change(sites_.front())) > noise * a_ns) {
            const CallPair& top = sites_.front();
            text +=
                fmt::format(" The site that changed most is {} at {} ({}).",
                            info(either(top).call).name, location(top), more_or_less(change(top)));
        }
        return text;
    }

    static void add_time_columns(Table& table) {
        table.columns.insert(table.columns.end(), {{"a_ns", "A", Unit::nanoseconds},
                                                   {"b_ns", "B", Unit::nanoseconds},
                                                   {"change_ns", "Change", Unit::nanoseconds},
                                                   {"ratio", "B/A"}});
    }

    static void append_times(std::vector<Cell>& row, Number a_ns, Number b_ns) {
        row.insert(row.end(), {rounded(a_ns), rounded(b_ns), rounded(b_ns) - rounded(a_ns),
                               ratio(b_ns, a_ns)});
    }

    static void add_call_columns(Table& table, bool is_wide) {
        table.columns.push_back({"call", "Call"});
        add_time_columns(table);
        table.columns.insert(table.columns.end(),
                             {{"a_calls", is_wide ? "Calls A" : "", Unit::count},
                              {"b_calls", is_wide ? "Calls B" : "", Unit::count},
                              {"a_bytes", is_wide ? "Bytes A" : "", Unit::bytes},
                              {"b_bytes", is_wide ? "Bytes B" : "", Unit::bytes}});
    }

    void append_call(std::vector<Cell>& row, const CallPair& pair) const {
        const auto calls = [](const profile::CallProfile* call, const ProfiledRun& run) {
            return mean_count(call == nullptr ? 0 : call->statistics.cycles.total(), run.ranks());
        };
        const auto bytes = [](const profile::CallProfile* call, const ProfiledRun& run) {
            return call == nullptr
                       ? 0
                       : rounded((call->sent_bytes + call->received_bytes) / run.ranks());
        };
        row.emplace_back(std::string(info(either(pair).call).name));
        append_times(row, time_per_rank(pair.a, a_), time_per_rank(pair.b, b_));
        row.insert(row.end(),
                   {calls(pair.a, a_), calls(pair.b, b_), bytes(pair.a, a_), bytes(pair.b, b_)});
    }

    const ProfiledRun& a_;
    const ProfiledRun& b_;
    std::vector<CallPair> calls_;
    std::vector<CallPair> sites_;
};

}  // namespace

Result compare(const ProfiledRun& a, const ProfiledRun& b) {
    const Comparison comparison(a, b);
    Result result{{comparison.verdict(), comparison.times(), comparison.efficiency(),
                   comparison.calls(), comparison.sites()},
                  {}};
    for (const auto& [name, run] : {std::pair("A", &a), std::pair("B", &b)}) {
        for (const std::vector<std::string>& notices :
             {missing_notices(run->job), run->profile.notices}) {
            for (const std::string& notice : notices) {
                result.notices.push_back(fmt::format("{}: {}", name, notice));
            }
        }
    }
    return result;
}

}  // namespace mpitap::compare
