#include "merge/clocks/observe.hpp"

#include <tbb/task_group.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <numeric>

#include "core/matching/matcher.hpp"
#include "core/support/progress.hpp"
#include "merge/clocks/router.hpp"

namespace mpitap::clocks {
namespace {

/// One for collectives and the rest for messages. It shapes the result, so it is fixed.
constexpr std::size_t matchers = 5;

/// Turns what one matcher finds into evidence.
class Witness : public matching::Listener {
public:
    Witness(const Job& job, const Clocks& clocks, unsigned wanted, HostPairs& host_pairs,
            Barriers& barriers, Journal& journal)
        : job_(job),
          clocks_(clocks),
          wanted_(wanted),
          host_pairs_(host_pairs),
          barriers_(barriers),
          journal_(journal),
          violations_(job.hosts.size()),
          interval_of_(job.hosts.size(), unseen),
          matcher_(job, std::array<matching::Listener*, 1>{this}, {},
                   (1U << 16U) + 16 * job.ranks.size()) {
        for (const RankInfo& rank : job.ranks) {
            host_of_.push_back(rank.host);
        }
    }

    [[nodiscard]] unsigned wants() const final { return wanted_; }

    void feed(std::span<const Event> events) { matcher_.feed(events); }

    void finish(Observation& observation) {
        const matching::MatchCounts counts = matcher_.finish();
        observation.overflow +=
            counts.sends.overflow + counts.receives.overflow + counts.collectives.overflow;
        for (std::size_t host = 0; host < violations_.size(); ++host) {
            observation.violations[host] += violations_[host];
        }
    }

private:
    static constexpr BarrierInterval unseen{};

    void on_message(const matching::Operation& send, const matching::Operation& receive) override {
        if (receive.is_completed()) {
            note(host_of_[send.rank], send.posting.start, host_of_[receive.rank],
                 receive.completion.end);
        }
    }

    void note(std::uint32_t from, std::int64_t sent, std::uint32_t to, std::int64_t arrived) {
        if (from != to && sent >= 0 && arrived != never) {
            violations_[to] += arrived < sent ? 1 : 0;
            host_pairs_.add(from, to,
                            {clocks_.conversion(from).local_time(sent),
                             clocks_.conversion(to).local_time(arrived)});
        }
    }

    void on_collective(const matching::Collective& collective) override {
        const matching::Operation& first = *collective.members.front();
        const CallInfo& call = info(first.call);
        const bool is_certain = collective.match == matching::Match::matched ||
                                collective.match == matching::Match::unrecorded;
        const bool may_skip_pairs =
            call.kind == Kind::all_to_all && call.has(roles::receive_counts);
        if (!is_certain || !job_.comms[collective.comm].remote.empty() || may_skip_pairs ||
            call.kind < Kind::barrier || call.kind > Kind::reduce_scatter) {
            return;
        }
        const bool is_rooted = call.has(roles::root);
        const bool spreads = call.kind == Kind::broadcast || call.kind == Kind::scatter;
        gather_intervals(collective.members, [&](const matching::Operation& member, bool gives) {
            return call.kind == Kind::barrier ||
                   ((gives ? member.sends_data : member.receives_data) &&
                    (!is_rooted || (member.rank == member.peer) == (gives == spreads)));
        });
        if (!is_rooted) {
            note_barrier();
        } else if (first.peer >= 0) {
            const std::uint32_t root = host_of_[first.peer];
            for (const std::uint32_t host : hosts_) {
                const std::uint32_t from = spreads ? root : host;
                const std::uint32_t to = spreads ? host : root;
                note(from, interval_of_[from].last_in, to, interval_of_[to].first_out);
            }
        }
        for (const std::uint32_t host : hosts_) {
            interval_of_[host] = unseen;
        }
    }

    /// `counts(member, true)` if others need its entry; with false, if its exit needs theirs.
    template <typename Counts>
    void gather_intervals(matching::Operations members, const Counts& counts) {
        hosts_.clear();
        for (const matching::Operation* member : members) {
            BarrierInterval& interval = interval_of_[host_of_[member->rank]];
            const bool gives = counts(*member, true);
            const bool takes = counts(*member, false) && member->is_completed();
            if ((gives || takes) && interval.last_in < 0 && interval.first_out == never) {
                hosts_.push_back(host_of_[member->rank]);
            }
            interval.last_in =
                std::max(interval.last_in, gives ? member->posting.start : unseen.last_in);
            interval.first_out =
                std::min(interval.first_out, takes ? member->completion.end : never);
        }
        if (hosts_.size() == interval_of_.size()) {
            std::iota(hosts_.begin(), hosts_.end(), 0);
        } else {
            std::sort(hosts_.begin(), hosts_.end());
        }
    }

    void note_barrier() {
        BarrierInterval all = unseen;
        std::int64_t shortest = never;
        for (const std::uint32_t host : hosts_) {
            const BarrierInterval interval = interval_of_[host];
            all = {std::max(all.last_in, interval.last_in),
                   std::min(all.first_out, interval.first_out)};
            shortest = std::min(shortest,
                                interval.first_out - std::max<std::int64_t>(interval.last_in, 0));
        }
        if (hosts_.size() < 2 || all.last_in < 0 || all.first_out == never || shortest < 0) {
            return;
        }
        intervals_.clear();
        for (const std::uint32_t host : hosts_) {
            const Conversion& clock = clocks_.conversion(host);
            const BarrierInterval interval = interval_of_[host];
            violations_[host] += interval.first_out < all.last_in ? 1 : 0;
            intervals_.push_back(
                {interval.last_in < 0 ? interval.last_in : clock.local_time(interval.last_in),
                 interval.first_out == never ? never : clock.local_time(interval.first_out)});
        }
        barriers_.add(hosts_, intervals_, shortest);  // a length on one clock needs no fit
        journal_.add(hosts_, intervals_);
    }

    const Job& job_;
    const Clocks& clocks_;
    unsigned wanted_;
    HostPairs& host_pairs_;
    Barriers& barriers_;  // these two are only for collectives
    Journal& journal_;
    std::vector<std::uint32_t> host_of_;
    std::vector<std::uint64_t> violations_;
    // Of the collective at hand.
    std::vector<BarrierInterval> interval_of_;  // by host, in job time
    std::vector<std::uint32_t> hosts_;
    std::vector<BarrierInterval> intervals_;

    matching::Matcher matcher_;
};

}  // namespace

Evidence blank_evidence(std::int64_t span_ns, std::size_t most_transits) {
    constexpr unsigned shortest_shift = 22;  // 4 ms
    constexpr unsigned most_pieces_shift = 12;
    const auto bits = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(span_ns)));
    const unsigned shift = std::max(bits, shortest_shift + most_pieces_shift) - most_pieces_shift;
    return {std::vector<HostPairs>(matchers, HostPairs(shift, most_transits / (matchers - 1))), {}};
}

Observation observe(const Trace& trace, const Clocks& clocks, Evidence& evidence,
                    Journal& journal) {
    const Job& job = trace.job();
    std::deque<Witness> witnesses;
    for (HostPairs& host_pairs : evidence.host_pairs) {
        witnesses.emplace_back(
            job, clocks,
            witnesses.empty() ? matching::hears::collectives : matching::hears::messages,
            host_pairs, evidence.barriers.back(), journal);
    }
    Router router(job, matchers);
    // While the matchers work on one batch, the next is read and routed.
    std::array<std::array<Parcel, matchers>, 2> parcels;
    std::size_t turn = 0;
    tbb::task_group matching;
    trace.read({}, [&](std::span<const Event> events) {
        std::array<Parcel, matchers>& batch = parcels[++turn % 2];
        for (Parcel& parcel : batch) {
            parcel.clear();
        }
        router.route(events, batch);
        matching.wait();
        for (std::size_t index = 0; index < witnesses.size(); ++index) {
            matching.run([&witness = witnesses[index], &parcel = batch[index]] {
                witness.feed(parcel.events());
            });
        }
        progress.show("aligning clocks",
                      static_cast<double>(events.back()->start) /
                          static_cast<double>(std::max(job.duration_ns, events.back()->start) + 1));
    });
    matching.wait();
    Observation observation{std::vector<std::uint64_t>(job.hosts.size()), 0};
    for (Witness& witness : witnesses) {
        witness.finish(observation);
    }
    return observation;
}

}  // namespace mpitap::clocks
