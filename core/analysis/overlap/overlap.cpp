#include "core/analysis/overlap/overlap.hpp"

#include <algorithm>

#include "core/timeline/views.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::overlap {
namespace {

/// Completing a request costs about as much as moving this many bytes.
constexpr double bytes_per_request = 4096;

/// Hands out a time in proportion to weights, to the last nanosecond.
class Shares {
public:
    Shares(std::int64_t time_ns, double all_weights) : left_ns_(time_ns), weights_(all_weights) {}

    std::int64_t take(double weight) {
        if (weight <= 0) {
            return 0;
        }
        const std::int64_t share =
            weight >= weights_
                ? left_ns_
                : static_cast<std::int64_t>(static_cast<double>(left_ns_) * weight / weights_);
        left_ns_ -= share;
        weights_ -= weight;
        return share;
    }

private:
    std::int64_t left_ns_;
    double weights_;
};

double weight_of(const matching::Operation& op) {
    return static_cast<double>(std::max<std::int64_t>(op.bytes, 0)) + bytes_per_request;
}

bool has_known_partner(const matching::Operation& op) {
    return op.match == matching::Match::matched || op.match == matching::Match::needless ||
           op.awaited != nullptr;
}

/// The time outside MPI between the polls of a loop that does nothing else.
std::int64_t spun_ns(const matching::Operation& op) {
    return timeline::spins(op) ? op.polls->last.end - op.polls->last.start - op.polls->last_inside
                               : 0;
}

std::int64_t late_polling_ns(const matching::Operation& op, std::int64_t polling_ns) {
    if (polling_ns == 0 || op.awaited == nullptr) {
        return 0;
    }
    if (op.polls == nullptr) {  // another request's completion was charged for them
        return timeline::wait_of(op).call_ns > 0 ? polling_ns : 0;
    }
    return Shares(polling_ns, static_cast<double>(op.polls->earlier_inside + op.polls->last_inside))
        .take(static_cast<double>(timeline::wait_of(op).polls_ns));
}

double coverage_of(const matching::Operation& op) {
    const std::int64_t gap = std::max<std::int64_t>(op.completion.start - op.posting.end, 0);
    const std::int64_t cost =
        op.posting.end - op.posting.start + op.completion.end - op.completion.start;
    return gap >= cost ? 1.0 : static_cast<double>(gap) / static_cast<double>(cost);
}

}  // namespace

Overlap::Overlap(const Job& job, const Selection& selection)
    : job_(job),
      window_(selection.window),
      lines_(timeline::site_groups(job)),
      clocks_(job.ranks.size()),
      ranks_(job.ranks.size()) {
    for (const RankInfo& rank : job.ranks) {
        hosts_.push_back(rank.host);
    }
}

void Overlap::on_step(const matching::Step& step) {
    const Event& event = step.event;
    if (event->is_annotation()) {
        return;
    }
    for (const matching::Operation* op : step.completed) {
        if (op->request != no_request && step.posted.empty()) {
            note_completion(*op, event);
        }
    }
    Clock& clock = clocks_(event.rank, event.thread);
    std::int64_t inside_ns = 0;
    if (!event->is(flags::nested)) {
        const std::int64_t start = std::max(event->start, clock.until_ns);
        clock.until_ns = timeline::call_end_of(*event.head, start);
        inside_ns = clock.until_ns - start;
        clock.inside_ns += inside_ns;
    }
    if (step.selected || event->call == Call::pause) {
        note_lifetime(event, inside_ns);
    }
    Shares shares(inside_ns, static_cast<double>(step.posted.size() + step.polled.size()));
    for (const matching::Operation* op : step.posted) {
        if (op->request != no_request) {
            if (op->slot >= requests_.size()) {
                requests_.resize(op->slot + 1);
            }
            requests_[op->slot] = {clock.outside_at(event->start), shares.take(1), 0,
                                   ranks_[event.rank].pauses};
        }
    }
    for (const matching::Operation* op : step.polled) {
        requests_[op->slot].polling_ns += shares.take(1);
    }
}

void Overlap::note_lifetime(const Event& event, std::int64_t inside_ns) {
    Rank& rank = ranks_[event.rank];
    const Kind kind = info(event->call).kind;
    if (kind == Kind::pause) {
        ++rank.pauses;
    } else if (kind == Kind::init || kind == Kind::finalize || !event->returned()) {
        const std::int64_t edge =
            kind == Kind::init && event->returned() ? event->end : event->start;
        rank.first_ns = std::min(rank.first_ns, edge);
        rank.last_ns = std::max(rank.last_ns, edge);
    } else {
        rank.first_ns = std::min(rank.first_ns, event->start);
        rank.last_ns = std::max(rank.last_ns, event->end);
        rank.inside_ns += event.thread == 0 ? inside_ns : 0;
    }
}

void Overlap::note_completion(const matching::Operation& op, const Event& event) {
    Request& request = requests_[op.slot];
    const Clock& clock = clocks_(op.rank, op.posting.thread);
    request.window_ns =
        std::max<std::int64_t>(clock.outside_at(event->start) - request.window_ns, 0);
    request.nested_completion = event->is(flags::nested);
    request.interrupted = request.pauses != ranks_[op.rank].pauses ||
                          timeline::has_gap(job_.ranks[op.rank], op.posting.start, event->start);
}

void Overlap::on_completion(matching::Operations operations) {
    const matching::Operation& first = *operations.front();
    if (const std::optional<Transfer> transfer = timed_transfer(operations)) {
        const matching::Operation& receive = *transfer->receive;
        outcome_.fits[crosses_hosts(receive) ? 1 : 0].add(receive.bytes, transfer->time_ns);
    }
    if (first.request == no_request) {
        return;
    }
    if (first.completion.end != never && (first.closing == matching::Closing::completed ||
                                          first.closing == matching::Closing::cancelled)) {
        share_completion(operations);
    } else if (first.posting.selected) {
        (first.closing == matching::Closing::freed ? outcome_.freed : outcome_.unfinished) +=
            std::ssize(operations);
    }
}

/// The call's waiting goes to the requests whose partners were late, and the rest goes by size.
void Overlap::share_completion(matching::Operations operations) {
    std::int64_t longest_ns = 0;
    double all_waits = 0;
    double all_weights = 0;
    waits_ns_.clear();
    for (const matching::Operation* op : operations) {
        waits_ns_.push_back(timeline::wait_of(*op).call_ns);
        longest_ns = std::max(longest_ns, waits_ns_.back());
        all_waits += static_cast<double>(waits_ns_.back());
        all_weights += weight_of(*op);
    }
    const matching::Operation& first = *operations.front();
    const bool counts = !requests_[first.slot].nested_completion;
    Shares lateness(counts ? longest_ns : 0, all_waits);
    Shares rest(counts ? first.completion.end - first.completion.start - longest_ns : 0,
                all_weights);
    const bool all_known =
        std::all_of(operations.begin(), operations.end(),
                    [](const matching::Operation* op) { return has_known_partner(*op); });
    for (std::size_t index = 0; index < operations.size(); ++index) {
        const matching::Operation& op = *operations[index];
        const std::int64_t late_ns = lateness.take(static_cast<double>(waits_ns_[index]));
        const std::int64_t rest_ns = rest.take(weight_of(op));
        if (!op.posting.selected && !op.completion.selected) {
            continue;
        }
        if (requests_[op.slot].interrupted) {
            ++outcome_.interrupted;
            continue;
        }
        Exposure exposure = measure(op, operations.size());
        exposure.completing_ns = late_ns + rest_ns;
        exposure.late_ns += late_ns;
        exposure.unknown_ns += all_known ? 0 : rest_ns;
        account(op, exposure);
    }
}

/// All but its share of the completing call.
Exposure Overlap::measure(const matching::Operation& op, std::size_t together) const {
    const Request& request = requests_[op.slot];
    Exposure exposure;
    exposure.window_ns = request.window_ns;
    exposure.posting_ns = request.posting_ns;
    exposure.polling_ns = request.polling_ns;
    exposure.late_ns = late_polling_ns(op, request.polling_ns);
    exposure.unknown_ns = has_known_partner(op) ? 0 : request.polling_ns;
    exposure.work_ns = std::max<std::int64_t>(request.window_ns - spun_ns(op), 0);
    exposure.work_share_ns = static_cast<std::int64_t>(static_cast<double>(exposure.work_ns) /
                                                       static_cast<double>(together));
    return exposure;
}

void Overlap::account(const matching::Operation& op, const Exposure& exposure) {
    PostingSite& site = site_of(op);
    const bool second_half =
        info(op.call).kind == Kind::send_receive && op.side == matching::Side::receive;
    site.requests += second_half ? 0 : 1;
    ++site.operations;
    site.stalled += is_stalled(exposure) ? 1 : 0;
    site.bytes += static_cast<double>(std::max<std::int64_t>(op.bytes, 0));
    site.coverage += coverage_of(op);
    site.sums.add(exposure);
    site.sums.window_ns -= second_half ? exposure.window_ns : 0;
    if (exposure.transfer_ns() > site.worst_ns) {
        site.worst_ns = exposure.transfer_ns();
        site.worst_moment_ns = op.completion.start;
        site.completion_site = lines_[op.completion.site];
        site.partner_site = op.awaited != nullptr ? lines_[op.awaited->site] : no_site;
    }
    RankExposure& rank = site.ranks[op.rank];
    rank.takes_part = true;
    rank.late_ns += exposure.late_ns;
    rank.transfer_ns += exposure.transfer_ns();
    rank.work_share_ns += exposure.work_share_ns;
    if (exposure.late_ns > 0) {
        RankExposure& cause = site.ranks[op.awaited->rank];
        cause.takes_part = true;
        cause.caused_ns += exposure.late_ns;
    }

    // A send may leave before its receive is posted; nothing else moves before its partner is
    // there.
    const bool needs_partner = op.awaited != nullptr && op.side != matching::Side::send &&
                               op.side != matching::Side::collective;
    const std::int64_t ready =
        std::max(op.posting.end, needs_partner ? op.awaited->posting.start : 0);
    const std::int64_t chance_ns =
        std::clamp<std::int64_t>(op.completion.start - ready, 0, exposure.window_ns);
    if (op.side == matching::Side::collective || op.awaited == nullptr || op.bytes < 0) {
        site.other_chance_ns +=
            op.peer == proc_null && op.side == matching::Side::local ? 0 : chance_ns;
        return;
    }
    const std::size_t index = 2 * size_class(op.bytes) + (crosses_hosts(op) ? 1 : 0);
    if (index >= site.transfers.size()) {
        site.transfers.resize(index + 1);
    }
    Transfers& transfers = site.transfers[index];
    ++transfers.count;
    transfers.bytes += static_cast<double>(op.bytes);
    transfers.chance_ns += chance_ns;
    // A message that was sent before its receive was posted may have arrived by then.
    const std::int64_t first_chance = std::min(op.posting.start, op.awaited->posting.start);
    transfers.in_mpi_ns += op.completion.end -
                           (op.side == matching::Side::send ? op.posting.start : first_chance) -
                           exposure.window_ns - timeline::wait_of(op).total();
}

PostingSite& Overlap::site_of(const matching::Operation& op) {
    const std::uint32_t line = lines_[op.site];
    const auto [entry, added] = site_numbers_.try_emplace(
        std::uint64_t{line} << 16U | static_cast<std::uint16_t>(op.call), outcome_.sites.size());
    if (added) {
        outcome_.sites.emplace_back().site = line;
        outcome_.sites.back().call = op.call;
    }
    return outcome_.sites[entry->second];
}

bool Overlap::crosses_hosts(const matching::Operation& op) const {
    return hosts_[op.rank] != hosts_[op.awaited->rank];
}

void Overlap::finish(const matching::MatchCounts& counts) {
    outcome_.counts = counts;
    for (const Rank& rank : ranks_) {
        const std::int64_t elapsed_ns = std::max<std::int64_t>(rank.last_ns - rank.first_ns, 0);
        outcome_.outside_ns.push_back(std::max<std::int64_t>(elapsed_ns - rank.inside_ns, 0));
        outcome_.elapsed_ns =
            std::max(outcome_.elapsed_ns, timeline::clipped(rank.last_ns, window_) -
                                              timeline::clipped(rank.first_ns, window_));
    }
}

Result Overlap::result() const { return result_from(job_, outcome_); }

std::vector<Finding> Overlap::findings() const { return findings_of(job_, outcome_); }

}  // namespace mpitap::overlap
