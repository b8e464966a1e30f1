// Which waits are worth a sentence: those that one stretch of code causes, beyond chance.
#include "core/tables/findings.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "core/analysis/waits/report.hpp"
#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::waits {
namespace {

/// Of the elapsed time: a one-sided delay this large is no accident, even if it happened once.
constexpr double glaring_share = 0.20;
/// Likewise ranks that wait this much for each other, with none slower on the whole.
constexpr double taking_turns_share = 0.40;
constexpr double chance_deviations = 3;

/// The waits that began with the code before one call, on whichever rank.
struct Delay {
    WaitTotal total;
    std::map<std::int32_t, std::int64_t> suffered;  // by rank
    std::map<std::int32_t, double> squares;         // likewise
    std::map<std::int32_t, std::int64_t> caused;
    std::map<WaitPlace, std::int64_t> places;
    std::map<Code, std::int64_t> codes;
    std::int64_t passed_on_ns = 0;
    std::int64_t on_path_ns = 0;
};

/// By destination.
std::map<Code, Delay> delays_of(const Outcome& outcome) {
    std::map<Code, Delay> delays;
    for (const auto& [key, total] : outcome.margins.delays) {
        Delay& delay = delays[key.origin.destination()];
        delay.total.merge(total);
        delay.codes[key.origin] += total.time_ns;
        delay.places[key.place] += total.time_ns;
        delay.passed_on_ns += key.is_passed_on ? total.time_ns : 0;
    }
    for (const auto& [key, total] : outcome.margins.suffered) {
        Delay& delay = delays[key.code];
        delay.suffered[key.rank] = total.time_ns;
        delay.squares[key.rank] = static_cast<double>(total.squares);
    }
    for (const auto& [origin, count] : outcome.margins.origins) {
        if (origin.code.can_be_fixed()) {
            delays[origin.code.destination()].caused[origin.rank] += count.time_ns;
        }
    }
    for (const auto& [culprit, time_ns] : outcome.path.times()) {
        if (const auto delay = delays.find(culprit.code.destination()); delay != delays.end()) {
            delay->second.on_path_ns += time_ns;
        }
    }
    return delays;
}

/// The ranks with at least half as much as the one with most.
RankList foremost(const std::map<std::int32_t, std::int64_t>& times) {
    const std::int64_t most = largest_of(times).second;
    RankList ranks;
    for (const auto& [rank, time_ns] : times) {
        if (time_ns >= most / 2) {
            ranks.push_back(rank);
        }
    }
    return ranks;
}

std::string advice_for(timeline::WaitKind kind, const Code& code) {
    if (code.activity == Activity::in_call) {
        return "Share that input and output among the ranks, or overlap it with work.";
    }
    switch (kind) {
        case timeline::WaitKind::late_sender:
            return "Send before that work, or spread it more evenly.";
        case timeline::WaitKind::late_receiver:
            return "Post the receive before that work, or spread it more evenly.";
        default:
            return "Spread that work more evenly.";
    }
}

std::string activity_in(const Outcome& outcome, const Code& code, const Delay& delay) {
    const bool has_others = delay.codes.at(code) < delay.total.time_ns / 10 * 9;
    return (has_others ? "mostly " : "") + phrase_of(code, outcome.trace);
}

std::string one_sided(const Outcome& outcome, const Code& code, const Delay& delay) {
    const WaitPlace place = largest_of(delay.places).first;
    const RankList waiters = foremost(delay.suffered);
    const RankList culprits = foremost(delay.caused);
    std::string sentence = fmt::format(
        "{} {} {} in {}{} while {} {} {}. {}{}", describe_ranks(waiters),
        waiters.size() == 1 ? "waits" : "wait up to",
        readable_duration(static_cast<double>(largest_of(delay.suffered).second)),
        call_at(outcome.trace.job(), place.call, place.site),
        delay.places.at(place) < delay.total.time_ns / 10 * 9 ? " and elsewhere" : "",
        describe_ranks(culprits), culprits.size() == 1 ? "is" : "are",
        activity_in(outcome, code, delay),
        delay.passed_on_ns >= delay.total.time_ns / 4 ? "The delay is passed from rank to rank. "
                                                      : "",
        advice_for(place.kind, code));
    sentence.front() = sentence.front() == 'r' ? 'R' : sentence.front();
    return sentence;
}

std::string taking_turns(const Outcome& outcome, const Code& code, const Delay& delay) {
    const WaitPlace place = largest_of(delay.places).first;
    return fmt::format(
        "Ranks take turns: each waits up to {} in {} while another is {}. Let them do that work "
        "at the same time, or even it out within each step.",
        readable_duration(static_cast<double>(largest_of(delay.suffered).second)),
        call_at(outcome.trace.job(), place.call, place.site), activity_in(outcome, code, delay));
}

std::optional<Finding> judge(const Outcome& outcome, const Delay& delay, std::int64_t elapsed_ns) {
    const auto [waiter, longest_ns] = largest_of(delay.suffered);
    const std::int32_t culprit = largest_of(delay.caused).first;
    const bool suffers_too = delay.suffered.contains(culprit);
    // Noise delays every rank in turn, so what the culprit waits itself cancels out.
    const std::int64_t net_ns = longest_ns - (suffers_too ? delay.suffered.at(culprit) : 0);
    const double chance_ns =
        std::sqrt(delay.squares.at(waiter) + (suffers_too ? delay.squares.at(culprit) : 0));
    const auto exceeds = [&](std::int64_t time_ns, double share) {
        return static_cast<double>(time_ns) >= share * static_cast<double>(elapsed_ns);
    };
    const bool is_one_sided = is_worth_fixing(net_ns, elapsed_ns) &&
                              (exceeds(net_ns, glaring_share) ||
                               static_cast<double>(net_ns) >= chance_deviations * chance_ns);
    const std::int64_t saving_ns = std::min(longest_ns, delay.on_path_ns);
    if (!is_worth_fixing(saving_ns, elapsed_ns) ||
        !(is_one_sided || exceeds(saving_ns, taking_turns_share))) {
        return std::nullopt;
    }
    const WaitPlace place = largest_of(delay.places).first;
    const Code code = largest_of(delay.codes).first;
    return Finding{.kind = std::string(name_of(place.kind)),
                   .sentence = is_one_sided ? one_sided(outcome, code, delay)
                                            : taking_turns(outcome, code, delay),
                   .site = outcome.trace.job().sites[place.site].location,
                   .saving_ns = saving_ns,
                   .command = "waits",
                   .rank = is_one_sided ? std::optional(culprit) : std::nullopt,
                   .moment_ns = delay.total.moment_ns};
}

}  // namespace

std::vector<Finding> findings_of(const Outcome& outcome) {
    std::vector<Finding> findings;
    const std::int64_t elapsed_ns = outcome.path.length_ns();
    for (const auto& [destination, delay] : delays_of(outcome)) {
        if (std::optional<Finding> finding = judge(outcome, delay, elapsed_ns)) {
            findings.push_back(std::move(*finding));
        }
    }
    sort_findings(findings);
    return findings;
}

}  // namespace mpitap::waits
