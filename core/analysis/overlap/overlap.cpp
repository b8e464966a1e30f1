#include "core/analysis/overlap/overlap.hpp"

#include <algorithm>

#include "core/timeline/wait_state.hpp"

namespace mpitap::overlap {
namespace {

using timeline::Closing;
using timeline::Operation;
using timeline::Side;
using timeline::Step;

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

double weight_of(const Operation& op) {
    return static_cast<double>(std::max<std::int64_t>(op.bytes(), 0)) + bytes_per_request;
}

bool has_known_partner(const Operation& op) {
    return op.match <= timeline::Match::matched || op.partner.is_known();
}

std::int64_t coverage_of(const Operation& op) {
    const std::int64_t gap = std::max<std::int64_t>(op.completion.start - op.posting.end, 0);
    const std::int64_t cost =
        op.posting.end - op.posting.start + op.completion.end - op.completion.start;
    return static_cast<std::int64_t>(gap >= cost ? full_coverage
                                                 : full_coverage * static_cast<double>(gap) /
                                                       static_cast<double>(cost));
}

/// All but its share of the completing call, which completes `together` operations.
Exposure exposure_before_completion(const Operation& op, double together) {
    const std::int64_t spun_ns = op.completion.start <= op.spin_until_ns ? op.spin_ns : 0;
    const std::int64_t work_ns = std::max<std::int64_t>(op.window_ns - spun_ns, 0);
    return {.window_ns = op.window_ns,
            .posting_ns = op.posting_ns,
            .polling_ns = op.polling_ns,
            .late_ns = op.partner.is_known() ? op.late_polling_ns : 0,
            .unknown_ns = has_known_partner(op) ? 0 : op.polling_ns,
            .work_ns = work_ns,
            .work_share_ns = static_cast<std::int64_t>(static_cast<double>(work_ns) / together)};
}

}  // namespace

Overlap::Overlap(const index::Trace& trace, const timeline::Scope& scope)
    : job_(trace.job()), scope_(scope) {
    Lookup lookup{timeline::site_groups(job_), {}};
    for (const RankInfo& rank : job_.ranks) {
        lookup.hosts.push_back(rank.host);
    }
    lookup_ = std::make_shared<const Lookup>(std::move(lookup));
    sums_.ranks.resize(job_.ranks.size());
}

Overlap::Overlap(const Job& job, const timeline::Scope& scope, std::shared_ptr<const Lookup> lookup)
    : job_(job), scope_(scope), lookup_(std::move(lookup)), last_used_(job.sites.size()) {
    sums_.ranks.resize(job.ranks.size());
}

std::unique_ptr<analysis::Analysis> Overlap::clone() {
    return std::unique_ptr<Overlap>(new Overlap(job_, scope_, lookup_));
}

void Overlap::begin_rank(const timeline::RankTimeline& rank) {
    activity_ = scope_.has_rank(rank.rank()) ? &sums_.ranks[rank.rank()] : nullptr;
}

inline void Overlap::note_activity(const Step& step) {
    const timeline::TimedCall& call = step.call;
    const CallInfo& about = info(call.call);
    if (about.starts_or_ends() || !call.returned) [[unlikely]] {
        const std::int64_t edge = about.kind == Kind::init && call.returned ? call.end : call.start;
        activity_->merge({edge, edge, 0});
    } else if (about.is_mpi() || call.call == Call::flush || call.call == Call::resume) [[likely]] {
        const std::int64_t busy_ns = step.thread->busy_until_ns - step.thread->busy_from_ns;
        activity_->merge(
            {call.start, call.end, step.divides_time && call.thread == 0 ? busy_ns : 0});
    }
}

void Overlap::on_step(const Step& step) {
    if (activity_ == nullptr) {
        return;
    }
    if (step.selected) {
        note_activity(step);
    }
    if (!step.completed.empty()) {
        note_completion(step);
    }
}

void Overlap::on_unfinished(const Operation& request) {
    sums_.left_out.unfinished += scope_.has_posting(request) ? 1 : 0;
}

inline bool Overlap::crosses_hosts(const Operation& op) const {
    return lookup_->hosts[op.rank] != lookup_->hosts[op.partner.rank];
}

void Overlap::note_completion(const Step& step) {
    const std::optional<Transfer> transfer = timed_transfer(step.completed);
    if (transfer && scope_.window().overlaps({step.call.start, step.call.end})) {
        const Operation& receive = *transfer->receive;
        sums_.fits[crosses_hosts(receive) ? 1 : 0].add(receive.bytes(), transfer->time_ns);
    }
    const Operation& first = *step.completed.front();
    if (first.request == no_request) {
        return;
    }
    if (step.call.returned && first.closing != Closing::freed) [[likely]] {
        share_completion(step);
        return;
    }
    for (const Operation* op : step.completed) {
        (op->closing == Closing::freed ? sums_.left_out.freed : sums_.left_out.unfinished) +=
            scope_.has_posting(*op) ? 1 : 0;
    }
}

inline PostingSite& Overlap::site_of(const Operation& op) {
    PostingSite*& site = last_used_[op.site];
    if (site == nullptr || site->call != op.call) [[unlikely]] {
        site = &sums_.sites[{lookup_->lines[op.site], op.call}];
        site->call = op.call;
    }
    return *site;
}

/// How much of its transfer could have been hidden.
inline void Overlap::account_chance(const Operation& op, PostingSite& site) const {
    // A send may leave before its receive is posted; nothing else moves before its partner is
    // there.
    const bool needs_partner =
        op.partner.is_known() && op.side != Side::send && op.side != Side::collective;
    const std::int64_t ready = std::max(op.posting.end, needs_partner ? op.partner.ready_ns : 0);
    const std::int64_t chance_ns =
        std::clamp<std::int64_t>(op.completion.start - ready, 0, op.window_ns);
    const std::int64_t bytes = op.bytes();
    if (op.side == Side::collective || !op.partner.is_known() || bytes < 0) {
        site.other_chance_ns += op.peer == proc_null && op.side == Side::local ? 0 : chance_ns;
        return;
    }
    const std::size_t index = 2 * size_class(bytes) + (crosses_hosts(op) ? 1 : 0);
    if (index >= site.transfers.size()) [[unlikely]] {
        site.transfers.resize(index + 1);
    }
    Transfers& transfers = site.transfers[index];
    ++transfers.count;
    transfers.bytes += bytes;
    transfers.chance_ns += chance_ns;
    // A message that was sent before its receive was posted may have arrived by then.
    const std::int64_t first_chance =
        op.side == Side::send ? op.posting.start : std::min(op.posting.start, op.partner.ready_ns);
    transfers.in_mpi_ns += op.completion.end - first_chance - op.window_ns - timeline::wait_of(op) -
                           op.late_polling_ns;
}

inline void Overlap::account(const Operation& op, const Exposure& exposure) {
    PostingSite& site = site_of(op);
    const bool second_half = op.side == Side::receive && info(op.call).kind == Kind::send_receive;
    site.requests += second_half ? 0 : 1;
    ++site.operations;
    site.stalled += is_stalled(exposure) ? 1 : 0;
    site.bytes += std::max<std::int64_t>(op.bytes(), 0);
    site.coverage += coverage_of(op);
    site.sums.merge(exposure);
    site.sums.window_ns -= second_half ? exposure.window_ns : 0;
    if (exposure.transfer_ns() >= site.worst.transfer_ns) [[unlikely]] {
        site.worst.merge({exposure.transfer_ns(), op.completion.start,
                          lookup_->lines[op.completion.site],
                          op.partner.is_known() ? lookup_->lines[op.partner.site] : no_site});
    }
    RankExposure& rank = site.ranks[op.rank];
    ++rank.operations;
    rank.late_ns += exposure.late_ns;
    rank.transfer_ns += exposure.transfer_ns();
    rank.work_share_ns += exposure.work_share_ns;
    if (exposure.late_ns > 0) {
        site.ranks[op.partner.rank].caused_ns += exposure.late_ns;
    }
    account_chance(op, site);
}

/// The call's waiting goes to the requests whose partners were late, and the rest goes by size.
void Overlap::share_completion(const Step& step) {
    std::int64_t longest_ns = 0;
    double all_waits = 0;
    double all_weights = 0;
    bool all_known = true;
    for (const Operation* op : step.completed) {
        const std::int64_t wait_ns = timeline::wait_of(*op);
        longest_ns = std::max(longest_ns, wait_ns);
        all_waits += static_cast<double>(wait_ns);
        all_weights += weight_of(*op);
        all_known = all_known && has_known_partner(*op);
    }
    const timeline::TimedCall& call = step.call;
    Shares lateness(call.nested ? 0 : longest_ns, all_waits);
    Shares rest(call.nested ? 0 : call.end - call.start - longest_ns, all_weights);
    const auto together = static_cast<double>(std::ssize(step.completed));
    for (const Operation* op : step.completed) {
        const std::int64_t late_ns = lateness.take(static_cast<double>(timeline::wait_of(*op)));
        const std::int64_t rest_ns = rest.take(weight_of(*op));
        if (!step.selected && !scope_.has_posting(*op)) {
            continue;
        }
        if (op->interrupted) [[unlikely]] {
            ++sums_.left_out.interrupted;
            continue;
        }
        Exposure exposure = exposure_before_completion(*op, together);
        exposure.completing_ns = late_ns + rest_ns;
        exposure.late_ns += late_ns;
        exposure.unknown_ns += all_known ? 0 : rest_ns;
        account(*op, exposure);
    }
}

void Overlap::finish(const analysis::MatchCounts& counts) {
    for (auto& [key, site] : sums_.sites) {
        std::tie(site.site, site.call) = key;
        outcome_.sites.push_back(std::move(site));
    }
    outcome_.fits = std::move(sums_.fits);
    outcome_.left_out = sums_.left_out;
    outcome_.counts = counts;
    for (const Activity& rank : sums_.ranks) {
        const std::int64_t elapsed_ns = std::max<std::int64_t>(rank.last_ns - rank.first_ns, 0);
        outcome_.outside_ns.push_back(std::max<std::int64_t>(elapsed_ns - rank.inside_ns, 0));
        outcome_.elapsed_ns = std::max(
            outcome_.elapsed_ns, scope_.window().clip({rank.first_ns, rank.last_ns}).length_ns());
    }
    sums_ = {};
}

Result Overlap::result() const { return result_from(job_, outcome_); }

std::vector<Finding> Overlap::findings() const { return findings_of(job_, outcome_); }

}  // namespace mpitap::overlap
