#include "core/analysis/summary/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/units.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"
#include "core/tables/latency_fit.hpp"

namespace mpitap::summary {
namespace {

constexpr std::size_t most_findings = 5;
/// A cost with no known cause is worth a sentence only if it is this much of the elapsed time.
constexpr double glaring_share = 0.20;
/// Below this many bytes, a call costs about as much as an empty one.
constexpr double small_bytes = 1024;
/// No network that runs MPI jobs is slower than this.
constexpr TransferLine slowest_network{.latency_ns = 500'000, .ns_per_byte = 20};

bool is_glaring(Spread::Number time_ns, const profile::Efficiency& efficiency) {
    return is_worth_fixing(rounded(time_ns), efficiency.elapsed_ns) &&
           time_ns >= glaring_share * efficiency.elapsed_ns;
}

Spread::Number saved_by(const std::vector<Finding>& findings, std::string_view command) {
    Spread::Number sum = 0;
    for (const Finding& finding : findings) {
        sum += finding.command == command ? finding.saving_ns : 0;
    }
    return sum;
}

/// Where the other ranks spend most beyond the least: that is where they wait for the busiest.
std::string site_of_most_waiting(const Job& job, const profile::Profile& profile) {
    const profile::CallProfile* found = nullptr;
    Spread::Number most = 0;
    for (const profile::CallProfile& site : profile.sites) {
        const Spread& time = site.statistics.exclusive_ns;
        const bool on_all = time.ranks() == profile.efficiency.outside_ns.ranks();
        const Spread::Number excess = time.total() - (on_all ? time.min() * time.ranks() : 0);
        if (!site.is_start_or_end() && excess > most) {
            most = excess;
            found = &site;
        }
    }
    return !is_worth_fixing(rounded(most), profile.efficiency.elapsed_ns)
               ? ""
               : job.sites[found->site].location;
}

/// Uneven work that is not already told as the cause of some waits.
std::optional<Finding> imbalance(const Job& job, const profile::Profile& profile,
                                 const std::vector<Finding>& known) {
    const Spread& outside = profile.efficiency.outside_ns;
    if (!is_glaring(outside.max() - outside.mean() - saved_by(known, "waits"),
                    profile.efficiency)) {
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
        .command = "summary --table ranks --all",
        .rank = outside.max_rank(),
        .moment_ns = std::nullopt};
}

/// Names what is costly about a site that is not known to wait for anybody.
Finding costly_site(const Job& job, const profile::CallProfile& site) {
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
    const double each_ns = static_cast<double>(statistics.exclusive_ns.total()) / calls;
    if (bytes > 0 && each_ns > slowest_network.time_ns(bytes)) {
        return finding(
            "stall",
            fmt::format(
                "{} At {} each, that is waiting, not transfer: {}.", size,
                readable_duration(each_ns),
                records_all_ranks(job)
                    ? "check whether ranks share cores with each other or with other processes"
                    : "the cause may be a rank that was not recorded"),
            "waits");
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

/// Even the busiest rank is in MPI for a time. What no finding explains of it goes to the sites.
void add_costly_sites(const Job& job, const profile::Profile& profile,
                      std::vector<Finding>& chosen) {
    const profile::Efficiency& efficiency = profile.efficiency;
    Spread::Number left = std::min(efficiency.elapsed_ns - efficiency.outside_ns.max(),
                                   efficiency.mpi_ns.mean() - saved_by(chosen, "waits")) -
                          saved_by(chosen, "overlap");
    if (!is_glaring(left, efficiency)) {
        return;
    }
    for (const profile::CallProfile& site : profile.sites) {
        const Spread::Number saving =
            std::min(left, site.statistics.exclusive_ns.total() / efficiency.mpi_ns.ranks());
        if (site.is_start_or_end() || !is_worth_fixing(rounded(saving), efficiency.elapsed_ns)) {
            break;
        }
        Finding finding = costly_site(job, site);
        finding.saving_ns = rounded(saving);
        // Stalls at several sites have one cause.
        const auto known = std::find_if(chosen.begin(), chosen.end(), [&](const Finding& other) {
            return other.site == finding.site || (other.kind == "stall" && finding.kind == "stall");
        });
        if (known == chosen.end()) {
            chosen.push_back(std::move(finding));
            left -= saving;
        } else if (known->kind == "stall") {
            known->saving_ns += finding.saving_ns;
            left -= saving;
        }
    }
}

}  // namespace

std::vector<Finding> top_findings(const Job& job, const profile::Profile& profile,
                                  std::vector<Finding> others) {
    std::vector<Finding> chosen = std::move(others);
    const std::optional<Finding> not_finished = unfinished(job);
    // In a job that hung, the costliest site is merely where it stopped.
    if (profile.efficiency.ranks_compare() && !not_finished) {
        if (auto finding = imbalance(job, profile, chosen)) {
            chosen.push_back(std::move(*finding));
        }
        add_costly_sites(job, profile, chosen);
    }
    sort_findings(chosen);
    if (not_finished) {
        chosen.insert(chosen.begin(), *not_finished);
    }
    chosen.resize(std::min(chosen.size(), most_findings));
    return chosen;
}

}  // namespace mpitap::summary
