#include "interpose/recorder/skipped_calls.hpp"

namespace mpitap::recorder {

std::size_t SkippedCalls::ChannelHash::operator()(const Channel& channel) const {
    const auto words = __builtin_bit_cast(std::array<std::uint64_t, 2>, channel);
    return IntegerHash()(words[0] + IntegerHash()(words[1]));
}

void SkippedCalls::count(std::span<const Record> event) {
    const Record& head = event.front();
    const CallInfo& call = info(head.call);
    const bool took_message = head.failure == Failure::none || head.received_bytes != absent;
    if (!took_message || call.is_persistent() || head.is(flags::folded)) {
        return;
    }
    count_operation(head);
    for (const Record& part : event.subspan(1)) {
        if (part.part == Part::started) {
            count_operation(part);
        } else if (part.part == Part::receive_half && !call.is_nonblocking()) {
            add(Part::skipped_receives, part, 1);
        }
    }
}

void SkippedCalls::count_operation(const Record& operation) {
    const CallInfo& call = info(operation.call);
    if (call.kind == Kind::send || call.kind == Kind::send_receive) {
        add(Part::skipped_sends, operation, 1);
    } else if (call.kind == Kind::receive || call.kind == Kind::matched_probe) {
        // A receive that is only posted counts when it ends, and its channel is certain.
        if (operation.request == no_request || call.is_partitioned()) {
            add(Part::skipped_receives, operation, 1);
        }
    } else if (call.is_collective() || call.is_ordered_on_comm()) {
        add(Part::skipped_collectives, {.tag = operation.tag, .comm = operation.comm}, 1);
    }
}

void SkippedCalls::count_end(const handles::Posting& posting, const Record& outcome) {
    const bool cancelled = outcome.is(flags::cancelled);
    const Record posted{.peer = posting.peer, .tag = posting.tag, .comm = posting.comm};
    if (!posting.hidden) {
        const SpinLock lock(locked_);
        ended_.push_back(outcome);
    } else if (posting.takes_message && !cancelled) {
        add(Part::skipped_receives, outcome.peer != absent ? outcome : posted, 1);
    } else if (!posting.takes_message && cancelled) {
        add(Part::skipped_sends, posted, -1);
    }
}

void SkippedCalls::add(Part part, const Record& operation, std::int64_t amount) {
    constexpr std::size_t most_channels = 1U << 14;
    if (operation.peer == proc_null) {
        return;
    }
    Channel channel{operation.comm, operation.peer, operation.tag,
                    info(operation.call).is_partitioned() ? operation.call : Call{},
                    static_cast<std::uint16_t>(part)};
    const SpinLock lock(locked_);
    // Past the bound, a communicator's further channels become unknown; then everything does.
    if (counts_.size() >= most_channels && !counts_.contains(channel)) {
        if (part != Part::skipped_collectives) {
            channel.peer = channel.tag = any;
        }
        if (counts_.size() >= 2 * most_channels) {
            channel = {no_comm, any, any, Call{}, channel.part};
        }
    }
    counts_[channel] += amount;
}

void SkippedCalls::move_to(std::vector<Record>& parts) {
    const SpinLock lock(locked_);
    parts.insert(parts.end(), ended_.begin(), ended_.end());
    for (const auto& [channel, count] : counts_) {
        if (count != 0) {
            parts.push_back({.sent_bytes = count,
                             .peer = channel.peer,
                             .tag = channel.tag,
                             .comm = channel.comm,
                             .call = channel.call,
                             .part = static_cast<Part>(channel.part)});
        }
    }
    ended_ = {};
    counts_ = {};
}

}  // namespace mpitap::recorder
