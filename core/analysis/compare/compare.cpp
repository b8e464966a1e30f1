#include "core/analysis/compare/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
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
    return values_of(by_call);
}

struct Times {
    Number a_ns = 0;
    Number b_ns = 0;
};

Columns<Times> time_columns() {
    Columns<Times> columns;
    columns.duration("a_ns", "A", &Times::a_ns);
    columns.duration("b_ns", "B", &Times::b_ns);
    columns.duration("change_ns", "Change",
                     [](auto& row) { return rounded(row.b_ns) - rounded(row.a_ns); });
    columns.plain("ratio", "B/A", [](auto& row) { return ratio(row.b_ns, row.a_ns); });
    return columns;
}

Cell calls_per_rank(const profile::CallProfile* call, const ProfiledRun& run) {
    return mean_count(call == nullptr ? 0 : call->statistics.cycles.total(), run.ranks());
}

Number bytes_per_rank(const profile::CallProfile* call, const ProfiledRun& run) {
    return call == nullptr ? 0 : (call->sent_bytes + call->received_bytes) / run.ranks();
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
        const bool is_scaled = ranks(a_) != ranks(b_);
        Fields fields;
        fields.plain("a", "A", describe(a_));
        fields.plain("b", "B", describe(b_));
        fields.plain("sentence", "Change", describe_change());
        fields.count("a_ranks", "", ranks(a_));
        fields.count("b_ranks", "", ranks(b_));
        fields.plain("speedup", "", ratio(a_ns, b_ns));
        fields.fraction("strong_scaling", "Strong scaling",
                        known_if(is_scaled, ratio(a_ns * ranks(a_), b_ns * ranks(b_))));
        fields.fraction("weak_scaling", "Weak scaling", known_if(is_scaled, ratio(a_ns, b_ns)));
        return fields.table("verdict");
    }

    [[nodiscard]] Table times() const {
        struct Row : Times {
            const char* figure;
            const char* name;
        };
        std::vector<Row> rows;
        const auto add = [&](const char* figure, const char* name, Number a_ns, Number b_ns) {
            rows.push_back({{a_ns, b_ns}, figure, name});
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
        Columns<Row> columns;
        columns.plain("figure", "", &Row::figure);
        columns.plain("name", "Time", &Row::name);
        columns.include(time_columns(), std::identity());
        return columns.table(rows, {.key = "times"});
    }

    [[nodiscard]] Table efficiency() const {
        const auto a = [&](auto& row) { return (a_.profile.efficiency.*row.value)(); };
        const auto b = [&](auto& row) { return (b_.profile.efficiency.*row.value)(); };
        Columns<profile::EfficiencyFigure> columns;
        columns.plain("figure", "", &profile::EfficiencyFigure::key);
        columns.plain("name", "Efficiency", &profile::EfficiencyFigure::name);
        columns.fraction("a", "A", a);
        columns.fraction("b", "B", b);
        columns.fraction("change", "Change", [&](auto& row) {
            return a(row) == Cell() || b(row) == Cell()
                       ? Cell()
                       : std::get<double>(b(row)) - std::get<double>(a(row));
        });
        return columns.table(profile::efficiency_figures, {.key = "efficiency"});
    }

    [[nodiscard]] Table calls() const {
        Columns<CallPair> columns;
        add_calls(columns, true);
        return columns.table(calls_, {.key = "calls",
                                      .title = "Calls that changed most, for the mean rank",
                                      .screen_rows = 5});
    }

    [[nodiscard]] Table sites() const {
        const bool any_note = std::any_of(sites_.begin(), sites_.end(),
                                          [&](auto& pair) { return !note(pair).empty(); });
        Columns<CallPair> columns;
        columns.plain("site", "Site", [&](auto& row) { return text_cell(location(row)); });
        columns.plain("a_site", "", [&](auto& row) { return text_cell(location(row.a, a_)); });
        columns.plain("b_site", "", [&](auto& row) { return text_cell(location(row.b, b_)); });
        add_calls(columns, false);
        columns.plain("note", any_note ? "Note" : "", [&](auto& row) { return note(row); });
        return columns.table(sites_, {.key = "sites",
                                      .title = "Sites that changed most, for the mean rank",
                                      .screen_rows = 8});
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

    void add_calls(Columns<CallPair>& columns, bool is_wide) const {
        const auto title = [&](const char* words) { return is_wide ? words : ""; };
        columns.plain("call", "Call", [](auto& row) { return either(row).call; });
        columns.include(time_columns(), [&](auto& row) {
            return Times{time_per_rank(row.a, a_), time_per_rank(row.b, b_)};
        });
        columns.count("a_calls", title("Calls A"),
                      [&](auto& row) { return calls_per_rank(row.a, a_); });
        columns.count("b_calls", title("Calls B"),
                      [&](auto& row) { return calls_per_rank(row.b, b_); });
        columns.bytes("a_bytes", title("Bytes A"),
                      [&](auto& row) { return bytes_per_rank(row.a, a_); });
        columns.bytes("b_bytes", title("Bytes B"),
                      [&](auto& row) { return bytes_per_rank(row.b, b_); });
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
