#include "core/analysis/compare/site_pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <tuple>

namespace mpitap::compare {
namespace {

/// Larger groups are not lined up; their sites pair up only where they have not moved.
constexpr std::size_t most_comparisons = 1U << 22;

struct Candidate {
    const profile::CallProfile* profile = nullptr;
    const Site* site = nullptr;
    std::string file;            // or the module, without its folder: builds move too
    std::uint64_t position = 0;  // the line, or else the offset
    double calls = 0;            // of one rank
    double bytes = 0;            // of one call
    bool paired = false;
};

std::vector<Candidate> candidates_of(const ProfiledRun& run) {
    std::vector<Candidate> candidates;
    for (const profile::CallProfile& call : run.profile.sites) {
        const Site& site = run.job.sites[call.site];
        const std::string& path = site.file.empty() ? site.module : site.file;
        const char* offset = &site.location[site.location.rfind('+') + 1];
        const Spread& calls = call.statistics.cycles;
        candidates.push_back({&call, &site, path.substr(path.rfind('/') + 1),
                              site.line != 0 ? site.line : std::strtoull(offset, nullptr, 0),
                              static_cast<double>(calls.mean()),
                              static_cast<double>((call.sent_bytes + call.received_bytes) /
                                                  std::max<Spread::Number>(calls.total(), 1))});
    }
    std::stable_sort(
        candidates.begin(), candidates.end(),
        [](const Candidate& x, const Candidate& y) { return x.position < y.position; });
    return candidates;
}

// How much each likeness speaks for a pair. After an edit, a line may be another site's old one.
constexpr int same_call = 2;
constexpr int same_count = 2;
constexpr int same_size = 2;
constexpr int same_position = 1;

int likeness(const Candidate& x, const Candidate& y) {
    const auto close = [](double one, double other) {
        return std::abs(one - other) <= 0.01 * std::max(one, other);
    };
    return same_call + (close(x.calls, y.calls) ? same_count : 0) +
           (close(x.bytes, y.bytes) ? same_size : 0) +
           (x.position == y.position ? same_position : 0);
}

using Group = std::array<std::vector<Candidate*>, 2>;

/// The pairs of the greatest likeness in all that keep the order of both runs.
void line_up(const Group& group, int least_likeness, std::vector<CallPair>& pairs) {
    const std::size_t rows = group[0].size();
    const std::size_t columns = group[1].size();
    if (rows * columns > most_comparisons) {
        return;
    }
    std::vector<int> table((rows + 1) * (columns + 1));
    const auto best = [&](std::size_t i, std::size_t j) -> int& {
        return table[i * (columns + 1) + j];
    };
    const auto paired = [&](std::size_t i, std::size_t j) {
        const int score = likeness(*group[0][i], *group[1][j]);
        return score >= least_likeness ? score + best(i + 1, j + 1) : -1;
    };
    for (std::size_t i = rows; i-- > 0;) {
        for (std::size_t j = columns; j-- > 0;) {
            best(i, j) = std::max({paired(i, j), best(i + 1, j), best(i, j + 1)});
        }
    }
    for (std::size_t i = 0, j = 0; i < rows && j < columns;) {
        if (best(i, j) == paired(i, j)) {
            group[0][i]->paired = group[1][j]->paired = true;
            pairs.push_back({group[0][i++]->profile, group[1][j++]->profile});
        } else {
            ++(best(i, j) == best(i + 1, j) ? i : j);
        }
    }
}

/// What the sites of a group have in common besides their call, and how alike a pair must be.
struct Round {
    bool file = false;
    bool function = false;
    bool position = false;
    int least_likeness = same_call;
};

constexpr int same_behaviour = same_call + same_count + same_size;
constexpr std::array<Round, 4> rounds{{{.file = true, .function = true},
                                       {.file = true, .position = true},
                                       {.function = true, .least_likeness = same_behaviour},
                                       {.file = true, .least_likeness = same_behaviour}}};

}  // namespace

std::vector<CallPair> pair_sites(const ProfiledRun& a, const ProfiledRun& b) {
    std::array runs{candidates_of(a), candidates_of(b)};
    std::vector<CallPair> pairs;
    for (const Round& round : rounds) {
        std::map<std::tuple<Call, std::string_view, std::string_view, std::uint64_t>, Group> groups;
        for (std::size_t run = 0; run < runs.size(); ++run) {
            for (Candidate& candidate : runs[run]) {
                if (!candidate.paired) {
                    groups[{candidate.profile->call,
                            round.file ? candidate.file : std::string_view(),
                            round.function ? candidate.site->function : std::string_view(),
                            round.position ? candidate.position : 0}][run]
                        .push_back(&candidate);
                }
            }
        }
        for (const auto& [key, group] : groups) {
            line_up(group, round.least_likeness, pairs);
        }
    }
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const Candidate& candidate : runs[run]) {
            if (!candidate.paired) {
                pairs.push_back(run == 0 ? CallPair{candidate.profile, nullptr}
                                         : CallPair{nullptr, candidate.profile});
            }
        }
    }
    return pairs;
}

}  // namespace mpitap::compare
