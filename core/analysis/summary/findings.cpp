#include "core/analysis/summary/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/job_state.hpp"
#include "core/support/units.hpp"

namespace mpitap {
namespace {

constexpr std::size_t most_findings = 5;
// Shares of the elapsed time that are worth a sentence.
constexpr double notable_imbalance = 0.10;
constexpr double notable_communication = 0.20;
constexpr double notable_site = 0.05;
/// Less than this is the noise of a process's start.
constexpr std::int64_t least_saving_ns = 1'000'000;
/// Below this many bytes, a call costs about as much as an empty one.
constexpr double small_bytes = 1024;

bool is_notable(Spread::Number time_ns, double share, const Efficiency& efficiency) {
    return time_ns >= least_saving_ns && time_ns >= share * efficiency.elapsed_ns;
}

/// Where the other ranks spend most beyond the least: that is where they wait for the busiest.
std::string site_of_most_waiting(const Job& job, const Profile& profile) {
    const CallProfile* found = nullptr;
    Spread::Number most = 0;
    for (const CallProfile& site : profile.sites) {
        const Spread& time = site.statistics.exclusive_ns;
        const bool on_all = time.ranks() == profile.efficiency.outside_ns.ranks();
        const Spread::Number excess = time.total() - (on_all ? time.min() * time.ranks() : 0);
        if (!site.is_start_or_end() && excess > most) {
            most = excess;
            found = &site;
        }
    }
    return found == nullptr ? "" : job.sites[found->site].location;
}

std::optional<Finding> imbalance(const Job& job, const Profile& profile) {
    const Spread& outside = profile.efficiency.outside_ns;
    if (!is_notable(outside.max() - outside.mean(), notable_imbalance, profile.efficiency)) {
        return std::nullopt;
    }
    return Finding{
        .kind = "load_imbalance",
        .sentence = fmt::format("The work is uneven: rank {} spends {} outside MPI, and rank {} "
                                "only {}. Spread it more evenly.",
                                outside.max_rank(), readable_duration(outside.max()),
                                outside.min_rank(), readable_duration(outside.min())),
        .site = site_of_most_waiting(job, profile),
        .saving_ns = rounded(outside.max() - outside.mean()),
        .command = "waits",
        .rank = outside.max_rank(),
        .moment_ns = std::nullopt};
}

/// Names what is costly about a site that is not known to wait for anybody.
Finding costly_site(const Job& job, const CallProfile& site) {
    const CallInfo& call = info(site.call);
    const Statistics& statistics = site.statistics;
    const auto calls = static_cast<double>(statistics.cycles.total());
    const double bytes =
        static_cast<double>(std::max(site.sent_bytes, site.received_bytes)) / calls;
    const std::string cost = fmt::format("{} takes {} a rank, in {}", call.name,
                                         readable_duration(statistics.exclusive_ns.mean()),
                                         counted(rounded(statistics.cycles.mean()), "call"));
    const std::string size = fmt::format(" of {}.", readable_bytes(bytes));
    const auto finding = [&](const char* kind, const std::string& rest, const char* command) {
        return Finding{kind, cost + rest, job.sites[site.site].location, 0, command, {}, {}};
    };
    if (call.is_file_access()) {
        return finding("file_io", bytes > 0 ? size : ".", "summary --table sites --all");
    }
    if (call.has(roles::flag) || call.kind == Kind::test) {
        return finding("polling", ". Do more work between polls, or block.", "overlap");
    }
    if (call.kind == Kind::wait) {
        return finding("communication", ". Overlap more work with these requests, or send less.",
                       "overlap");
    }
    if (bytes >= small_bytes) {
        return finding("data_volume", size + " Send less, or overlap it with work.", "traffic");
    }
    if (bytes > 0 && statistics.cycles.mean() >= 100) {
        return finding("small_messages", size + " Fewer and larger ones would cost less.",
                       "traffic");
    }
    return finding("communication", ".", "waits");
}

std::optional<Finding> unfinished(const Job& job) {
    const JobState state = job_ending(job).state;
    if (state == JobState::finished) {
        return std::nullopt;
    }
    const char* sentence =
        state == JobState::running
            ? "The job has not finished. If it hangs, find out who waits for whom."
            : "The job did not finish. Find out why before you tune it.";
    return Finding{"unfinished", sentence, "", 0, "diagnose", {}, {}};
}

bool same_cause(const Finding& one, const Finding& other) {
    if (one.rank && one.rank == other.rank && one.kind != other.kind &&
        (one.kind == "load_imbalance" || other.kind == "load_imbalance" ||
         one.command != other.command)) {
        return true;
    }
    return !one.site.empty() && one.site == other.site;
}

bool add_if_new(std::vector<Finding>& chosen, Finding finding) {
    const bool is_new = std::none_of(chosen.begin(), chosen.end(), [&](const Finding& earlier) {
        return same_cause(earlier, finding);
    });
    if (is_new) {
        chosen.push_back(std::move(finding));
    }
    return is_new;
}

void sort_by_saving(std::vector<Finding>& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.saving_ns > b.saving_ns; });
}

/// Even the busiest rank is in MPI for a time. What no finding explains of it goes to the sites.
void add_costly_sites(const Job& job, const Profile& profile, std::vector<Finding>& chosen) {
    const Efficiency& efficiency = profile.efficiency;
    Spread::Number explained = 0;
    for (const Finding& finding : chosen) {
        explained += finding.saving_ns;
    }
    Spread::Number left = std::min(efficiency.elapsed_ns - efficiency.outside_ns.max(),
                                   efficiency.mpi_ns.mean() - explained);
    if (!is_notable(left, notable_communication, efficiency)) {
        return;
    }
    for (const CallProfile& site : profile.sites) {
        const Spread::Number saving =
            std::min(left, site.statistics.exclusive_ns.total() / efficiency.mpi_ns.ranks());
        if (site.is_start_or_end() || !is_notable(saving, notable_site, efficiency)) {
            break;
        }
        Finding finding = costly_site(job, site);
        finding.saving_ns = rounded(saving);
        left -= add_if_new(chosen, std::move(finding)) ? saving : 0;
    }
}

}  // namespace

std::vector<Finding> top_findings(const Job& job, const Profile& profile,
                                  std::vector<Finding> others) {
    sort_by_saving(others);
    std::vector<Finding> chosen;
    for (Finding& finding : others) {
        add_if_new(chosen, std::move(finding));
    }
    if (auto finding = imbalance(job, profile)) {
        add_if_new(chosen, std::move(*finding));
    }
    add_costly_sites(job, profile, chosen);
    sort_by_saving(chosen);
    if (auto finding = unfinished(job)) {
        chosen.insert(chosen.begin(), std::move(*finding));
    }
    chosen.resize(std::min(chosen.size(), most_findings));
    return chosen;
}

}  // namespace mpitap
