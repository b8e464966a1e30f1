#include "core/matching/ordinals.hpp"

namespace mpitap::matching {

[[gnu::always_inline]] inline void Ordinals::place(const Posting& posting, const Channel& channel,
                                                   unsigned flags) {
    const std::size_t end = posting.side == Side::send ? 0 : 1;
    auto found = sources_[end].find(channel);
    if (found == sources_[end].end()) [[unlikely]] {
        found = sources_[end].try_emplace(channel).first;
    }
    EndpointWriter::Source& source = found.value();
    if (posting.type == Posting::Type::hidden) [[unlikely]] {
        source.skip(posting.number);
        visibility_.hidden_below[end][channel] = source.ordinal;
        return;
    }
    const Outcome& outcome = posting.outcome;
    const bool has_ended = outcome.closing != Closing::open && outcome.closing != Closing::unseen;
    flags |= posting.flags | (outcome.closing == Closing::completed ? Endpoint::completed : 0) |
             (outcome.closing == Closing::open ? Endpoint::open : 0);
    if (posting.side == Side::send) {
        // When a blocking send ended tells nothing that its own event does not.
        flags = has_ended && outcome.start >= posting.returned && outcome.start != posting.start
                    ? flags | Endpoint::deferred
                    : flags & ~Endpoint::completed;
    }
    const std::int32_t root = posting.side == Side::collective ? posting.envelope.peer : absent;
    out_.write(channel, source,
               {.start = posting.start,
                .end = outcome.end,
                .returned = posting.returned,
                .resumed = outcome.start,
                .number = posting.number,
                .traits = {posting.site, posting.thread, root, posting.call, posting.side,
                           static_cast<std::uint8_t>(flags)},
                .rank = rank_});
}

/// It has no place, and its channel only carries the reason to the join.
[[gnu::noinline]] void Ordinals::reject(const Posting& posting, Match match) {
    if (posting.type == Posting::Type::operation) {
        place(posting, {Channel::Type::none, no_comm, rank_, rank_, static_cast<int>(match)}, 0);
    }
}

[[gnu::always_inline]] inline void Ordinals::add_message(const Posting& posting) {
    const Outcome& outcome = posting.outcome;
    const bool sends = posting.side == Side::send;
    const bool receives = posting.side == Side::receive;
    const Side side = sends ? Side::send : Side::receive;
    Envelope envelope = posting.envelope;
    if (receives) {
        envelope.peer =
            envelope.peer == any && outcome.peer != absent ? outcome.peer : envelope.peer;
        envelope.tag = envelope.tag == any && outcome.tag >= 0 ? outcome.tag : envelope.tag;
    }
    if (outcome.closing == Closing::cancelled) [[unlikely]] {
        return;
    }
    if (outcome.cancel_asked || (receives && outcome.outlived_gap)) [[unlikely]] {
        visibility_.losses.add(side, envelope);
        return outcome.closing == Closing::freed ? void() : reject(posting, Match::ambiguous);
    }
    if (envelope.comm == no_comm ||
        (envelope.peer != any && (envelope.peer < 0 || !recorded_[envelope.peer]))) [[unlikely]] {
        return reject(posting, Match::unrecorded);
    }
    if (envelope.is_wildcard()) [[unlikely]] {
        const bool has_ended = receives && outcome.closing != Closing::open;
        if (receives) {
            (has_ended ? visibility_.losses : visibility_.open_receives).add(side, envelope);
        }
        return reject(posting, has_ended ? Match::ambiguous : Match::unmatched);
    }
    if (receives && outcome.outlived_pause) [[unlikely]] {
        visibility_.open_receives.add(side, envelope);
    }
    const bool doubtful =
        visibility_.losses.has(side, envelope) || visibility_.open_receives.has(side, envelope);
    place(
        posting,
        {info(posting.call).is_partitioned() ? Channel::Type::partitioned : Channel::Type::messages,
         envelope.comm, sends ? rank_ : envelope.peer, sends ? envelope.peer : rank_, envelope.tag},
        (doubtful ? Endpoint::doubtful : 0) | (outcome.overlapped ? Endpoint::overlapped : 0));
}

[[gnu::noinline]] void Ordinals::add_collective(const Posting& posting) {
    const std::uint32_t comm = posting.envelope.comm;
    if (comm == no_comm) {
        return reject(posting, Match::unrecorded);
    }
    if (visibility_.losses.has(Side::collective, {comm})) {
        return reject(posting, Match::ambiguous);
    }
    const bool has_tag =
        posting.type == Posting::Type::hidden || info(posting.call).is_persistent();
    place(posting,
          {.type = Channel::Type::collectives,
           .comm = comm,
           .tag = has_tag ? posting.envelope.tag : absent},
          0);
}

void Ordinals::add(const Posting& posting) {
    if (posting.type == Posting::Type::loss) [[unlikely]] {
        visibility_.losses.add(posting.side, posting.envelope);
    } else if (posting.type == Posting::Type::creation) [[unlikely]] {
        visibility_.losses.note_creation(posting.envelope.comm);
    } else if (posting.side == Side::collective) {
        add_collective(posting);
    } else if (posting.side != Side::local) {
        add_message(posting);
    }
}

}  // namespace mpitap::matching
