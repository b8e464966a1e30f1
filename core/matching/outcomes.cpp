#include "core/matching/outcomes.hpp"

#include <algorithm>

#include "core/matching/postings.hpp"

namespace mpitap::matching {
namespace {

constexpr std::int64_t before_all = std::numeric_limits<std::int64_t>::min();

/// However many requests are open, no more postings than this wait in memory.
constexpr std::size_t most_waiting = 1U << 21U;

/// So many of a rank's requests that never end are shown as open in any part of the trace.
constexpr std::size_t kept_leaks = 1024;

/// More hidden operations than any run makes, which only a damaged file claims.
constexpr std::int64_t most_hidden = std::int64_t{1} << 44U;

}  // namespace

Outcomes::Outcomes(std::int32_t rank, const std::vector<bool>& recorded, bool threaded,
                   std::span<const Gap> gaps, EndpointWriter& out, Hindsight& hindsight,
                   std::size_t patience)
    : ordinals_(rank, recorded, out, visibility_),
      hindsight_(hindsight),
      known_(hindsight.outcomes),
      threaded_(threaded),
      patience_(patience),
      gaps_(gaps),
      next_gap_(gaps.empty() ? never : before_all) {
    visibility_.recorded = recorded[rank];
}

[[gnu::always_inline]] inline Posting& Outcomes::push() {
    if (end_ - first_ > mask_) [[unlikely]] {
        ring_.resize(2 * ring_.size());  // each then lies in both halves
        mask_ = ring_.size() - 1;
        std::copy_n(ring_.begin(), ring_.size() / 2, ring_.begin() + std::ssize(ring_) / 2);
    }
    return ring_[end_++ & mask_];
}

void Outcomes::push_note(Posting::Type type, Side side, Envelope envelope) {
    push() = {.returned = before_all, .envelope = envelope, .side = side, .type = type, .outcome{}};
}

/// Calls `change(outcome, settled)` for each of the request's operations.
template <typename Change>
inline void Outcomes::change(Request request, const Change& change) {
    for (std::uint64_t position = request.position;
         position < request.position + request.operations; ++position) {
        if (position >= first_) [[likely]] {
            Posting& posting = ring_[position & mask_];
            change(posting.outcome, posting.settled);
        } else if (!known_.contains(position)) {
            const auto found = hindsight_.outcomes.find(position);
            const Outcome before = found != hindsight_.outcomes.end() ? found->second : Outcome();
            Outcome after = before;
            bool settled = false;
            change(after, settled);
            if (after != before) {
                hindsight_.outcomes[position] = after;
                hindsight_.is_news = true;
            }
        }
    }
}

[[gnu::always_inline]] inline void Outcomes::drain(std::int64_t now) {
    for (; first_ != end_; ++first_) {
        Posting& posting = ring_[first_ & mask_];
        if (!posting.settled || (threaded_ && posting.returned > now)) {
            if (end_ - first_ <= std::min(patience_ + 4 * most_open_, most_waiting) && now != never)
                [[likely]] {
                return;
            }
            if (const auto known = known_.find(first_); known != known_.end()) {
                posting.outcome = known->second;
            } else if (posting.outcome != Outcome()) {
                hindsight_.outcomes[first_] = posting.outcome;
            }
        }
        ordinals_.add(posting);
    }
}

void Outcomes::overlap(Side side, const Envelope& envelope, Posting* posting) {
    for (const UnderWay& other : under_way_) {
        if (other.position >= event_first_ || (side == Side::send) != (other.side == Side::send) ||
            !envelope.meets(other.envelope)) {
            continue;
        }
        if (posting != nullptr && other.side != Side::probe) {
            posting->outcome.overlapped = true;
        }
        if (side != Side::probe) {
            change({other.position, 1}, [](Outcome& outcome, bool&) { outcome.overlapped = true; });
        }
    }
}

[[gnu::always_inline]] inline Posting& Outcomes::post(const Event& event, const Record& record,
                                                      Call call, Side side) {
    Posting& posting = push();
    posting.start = event->start;
    posting.returned = event->end;
    posting.number = operations_++;
    posting.envelope = Envelope::of(record);
    posting.site = record.part == Part::started ? record.site : event->site;
    posting.thread = event.thread;
    posting.call = call;
    posting.side = side;
    posting.type = Posting::Type::operation;
    posting.flags = 0;
    posting.settled = side == Side::local;
    posting.outcome = {};
    if (side == Side::collective) {
        posting.flags = (record.sent_bytes > 0 ? Endpoint::sends_data : 0) |
                        (record.received_bytes > 0 ? Endpoint::receives_data : 0);
        if (info(call).is_neighborhood() && topologies_.contains(record.comm)) {
            visibility_.sources.insert(topologies_.extract(record.comm));
        }
    } else if (threaded_ && side != Side::local) {
        overlap(side, posting.envelope, &posting);
        under_way_.push_back({end_ - 1, event->end, side, posting.envelope});
    }
    return posting;
}

inline void Outcomes::open_request(std::uint64_t request, std::uint64_t first) {
    // Only a damaged trace posts a request that is open.
    if (const Request* old = requests_.may_have(request) ? requests_.find(request) : nullptr) {
        change(*old, [](Outcome& outcome, bool& settled) {
            outcome.closing = Closing::unseen;
            settled = true;
        });
        requests_.erase(request);
    }
    requests_.add(request, {first, static_cast<std::uint32_t>(end_ - first)});
    most_open_ = std::max(most_open_, requests_.size());
}

/// The failed probes that led up to this one saw the same message, and did not take it.
void Outcomes::post_failed_probes(const Event& event) {
    const auto runs = failed_probes_.extract({event.thread, event->site});
    if (runs.empty() || event->peer == proc_null || event->failure != Failure::none) {
        return;
    }
    for (const FailedProbes& run : runs.mapped()) {
        Posting& posting = push() = {.start = run.start,
                                     .returned = event->end,
                                     .number = run.number,
                                     .envelope = Envelope::of(*event.head),
                                     .site = event->site,
                                     .thread = event.thread,
                                     .call = event->call,
                                     .side = Side::probe,
                                     .outcome{}};
        if (threaded_) {
            overlap(Side::probe, posting.envelope, &posting);
            under_way_.push_back({end_ - 1, event->end, Side::probe, posting.envelope});
        }
    }
}

void Outcomes::note_parts(const Event& event) {
    const bool is_lost =
        event->failure != Failure::none && place_after_failure(*event.head) == Place::unknown;
    for (const Record& record : event.records()) {
        if (is_lost && record.comm != no_comm) {
            const bool receives = record.part == Part::receive_half;
            push_note(Posting::Type::loss, receives ? Side::receive : effect_of(event->call).side,
                      Envelope::of(record));
        } else if (record.part == Part::created && event->start >= gaps_end_) {
            push_note(Posting::Type::creation, Side::local, {record.comm});
        } else if (record.part == Part::partner_in && info(event->call).creates_from_parent()) {
            topologies_[record.comm].push_back(record.peer);
        }
    }
}

[[gnu::always_inline]] inline void Outcomes::post_call(const Event& event) {
    if (is_failed_probing(*event.head)) [[unlikely]] {
        failed_probes_[{event.thread, event->site}].push_back({event->start, operations_++});
        return;
    }
    if (!failed_probes_.empty() && info(event->call).is_probe()) {
        post_failed_probes(event);
    }
    const std::uint64_t first = end_;
    const bool stays_open = leaves_request(*event.head);
    each_posting(
        event, [&](const Record& record, Side side) __attribute__((always_inline)) {
            Posting& posting = post(event, record, event->call, side);
            if (!stays_open) {
                posting.settled = true;
                posting.outcome.start = event->start;
                posting.outcome.end = event->end;
                posting.outcome.closing = event->returned() ? Closing::completed : Closing::open;
            }
        });
    if (stays_open && end_ != first) {
        open_request(event->request, first);
    }
    if (event.part_count != 0 || event->failure != Failure::none) {
        note_parts(event);
    } else if (!topologies_.empty() && info(event->call).kind == Kind::object_free) {
        topologies_.erase(event->comm);
    }
}

inline void Outcomes::follow_requests(const Event& event) {
    for (const Record& part : event.parts()) {
        const Request* request = requests_.find(part.request);
        Closing closing = Closing::open;
        if (!ends_request(*event.head, part, closing)) {
            if (request != nullptr && event->call != Call::resume) {
                change(*request, [&](Outcome& outcome, bool&) {
                    outcome.cancel_asked = outcome.cancel_asked || event->call == Call::Cancel;
                    outcome.polled = true;
                });
            }
        } else if (request != nullptr) {
            change(*request, [&](Outcome& outcome, bool& settled) {
                outcome.start = event->start;
                outcome.end = event->end;
                outcome.closing = closing;
                if (part.part == Part::completed) {
                    outcome.peer = part.peer;
                    outcome.tag = part.tag;
                    outcome.cancel_asked = outcome.outlived_gap = outcome.outlived_pause = false;
                }
                settled = true;
            });
            requests_.erase(part.request);
        } else if (closing == Closing::cancelled) {
            // Its posting was counted on some channel that we cannot name.
            push_note(Posting::Type::loss, Side::receive, {});
        }
    }
}

void Outcomes::skip(const Event& event, const Record& part) {
    const Side side = part.part == Part::skipped_sends      ? Side::send
                      : part.part == Part::skipped_receives ? Side::receive
                                                            : Side::collective;
    const bool is_open = side == Side::receive && part.request != no_request;
    const Envelope envelope = Envelope::of(part);
    if (side != Side::collective) {
        overlap(side, envelope, nullptr);
    }
    if (part.comm == no_comm || part.skipped() < 0 || part.skipped() > most_hidden ||
        (!is_open && envelope.is_wildcard())) {
        push_note(Posting::Type::loss, side,
                  side == Side::collective ? Envelope{part.comm} : envelope);
    } else if (part.skipped() > 0) {
        push() = {.start = event->start,
                  .returned = before_all,
                  .number = static_cast<std::uint64_t>(part.skipped()),
                  .envelope = envelope,
                  .call = part.call,
                  .side = side,
                  .type = Posting::Type::hidden,
                  .settled = !is_open,
                  .outcome = {.closing = is_open ? Closing::open : Closing::unseen}};
        if (is_open) {
            open_request(part.request, end_ - 1);
        }
    }
}

void Outcomes::follow_rare(const Event& event) {
    if (info(event->call).is_partitioned()) {
        // Their starts do not say which of them they start.
        const PartitionedKey key{info(event->call).kind, event->comm, event->peer, event->tag};
        if (!unstarted_.insert(key).second) {
            twinned_.insert(key);
        }
    } else if (event->call == Call::pause) {
        visibility_.paused = true;
    } else if (event->call == Call::resume) {
        visibility_.paused = false;
        follow_requests(event);
        for (const Record& part : event.parts()) {
            if (part.counts_skipped()) {
                skip(event, part);
            }
        }
        requests_.for_each([&](std::uint64_t, Request request) {
            change(request, [](Outcome& outcome, bool&) { outcome.outlived_pause = true; });
        });
    }
}

void Outcomes::pass_gaps(std::int64_t now) {
    const std::int64_t from = std::exchange(next_gap_, never);
    bool begun = false;
    for (const Gap& gap : gaps_) {
        const std::int64_t first_lost = gap.from_ns < gap.to_ns ? gap.from_ns + 1 : gap.to_ns;
        if (first_lost > now) {
            next_gap_ = std::min(next_gap_, first_lost);
        } else if (first_lost >= from) {
            gaps_end_ = std::max(gaps_end_, gap.to_ns);
            begun = true;
        }
    }
    if (!begun) {
        return;
    }
    for (const Side side : {Side::send, Side::receive, Side::collective}) {
        overlap(side, {}, nullptr);
        push_note(Posting::Type::loss, side, {});
    }
    requests_.for_each([&](std::uint64_t, Request request) {
        change(request, [](Outcome& outcome, bool&) { outcome.outlived_gap = true; });
    });
}

void Outcomes::feed(const Event& event) {
    event_first_ = end_;
    if (threaded_) {
        std::erase_if(under_way_,
                      [&](const UnderWay& other) { return other.returned <= event->start; });
    }
    if (event->start >= next_gap_) [[unlikely]] {
        pass_gaps(event->start);
    }
    switch (effect_of(event->call).effect) {
        case Effect::posts:
            post_call(event);
            break;
        case Effect::requests:
            follow_requests(event);
            break;
        case Effect::starts:
            each_start(event, [&](const Record& part, Side side) {
                Posting& posting = post(event, part, part.call, side);
                if (info(part.call).is_partitioned()) {
                    const PartitionedKey key{info(part.call).kind, part.comm, part.peer, part.tag};
                    posting.outcome.overlapped |= twinned_.contains(key);
                    unstarted_.erase(key);
                }
                open_request(part.request, end_ - 1);
            });
            break;
        case Effect::none:
            follow_rare(event);
    }
    drain(event->start);
}

Visibility Outcomes::finish(std::vector<std::uint64_t>& leaked) {
    event_first_ = end_;
    if (next_gap_ != never) {
        std::erase_if(under_way_,
                      [&](const UnderWay& other) { return other.returned <= next_gap_; });
        pass_gaps(never);
    }
    requests_.for_each([&](std::uint64_t number, Request request) {
        bool polled = false;
        change(request, [&](Outcome& outcome, bool&) {
            polled = outcome.polled;
            outcome.outlived_pause = outcome.outlived_pause || visibility_.paused;
            outcome.closing =
                visibility_.paused || !gaps_.empty() ? Closing::unseen : Closing::open;
        });
        const auto known = known_.find(request.position);
        if (!polled && (known == known_.end() || !known->second.polled)) {
            leaked.push_back(number);
        }
    });
    std::sort(leaked.begin(), leaked.end());
    leaked.erase(
        leaked.begin(),
        leaked.begin() + std::ssize(std::span(leaked).first(std::min(leaked.size(), kept_leaks))));
    drain(never);
    return std::move(visibility_);
}

}  // namespace mpitap::matching
