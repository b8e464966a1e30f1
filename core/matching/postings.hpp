// What an event does to operations. The merge and the timeline both go by this, so that the nth
// operation of a rank has its nth link.
#pragma once

#include <array>

#include "core/matching/link.hpp"
#include "core/model/record.hpp"

namespace mpitap::matching {

enum class Effect : std::uint8_t {
    none,
    posts,     // by its head, and a Sendrecv by its other half too
    starts,    // by its `started` parts
    requests,  // it ends, polls or cancels those that its parts name
};

struct CallEffect {
    Effect effect = Effect::none;
    Side side = Side::local;  // of its head: the sending half of a Sendrecv
};

inline constexpr std::array<CallEffect, call_count> call_effects = [] {
    std::array<CallEffect, call_count> all{};
    for (std::size_t number = 0; number < call_count; ++number) {
        const CallInfo& call = info(static_cast<Call>(number));
        const auto is = [&](auto... kinds) { return ((call.kind == kinds) || ...); };
        all[number].side = is(Kind::send, Kind::send_receive)                   ? Side::send
                           : is(Kind::receive, Kind::matched_probe)             ? Side::receive
                           : is(Kind::probe)                                    ? Side::probe
                           : call.is_collective() || call.creates_from_parent() ? Side::collective
                                                                                : Side::local;
        const bool names_requests =
            is(Kind::wait, Kind::test, Kind::request_query, Kind::cancel, Kind::request_free);
        all[number].effect = !call.is_mpi() || call.is_persistent() ? Effect::none
                             : is(Kind::start)                      ? Effect::starts
                             : names_requests                       ? Effect::requests
                                                                    : Effect::posts;
    }
    return all;
}();

inline CallEffect effect_of(Call call) { return call_effects[static_cast<std::size_t>(call)]; }

/// A large-count call matches the ordinary one.
std::string_view plain_name(Call call);

enum class Place : std::uint8_t { kept, none, unknown };

/// Whether a posting that failed still took its place on its channel.
Place place_after_failure(const Record& head);

/// A run of failed probes has a link, to the message that a later probe from there found.
inline bool is_failed_probing(const Record& head) {
    return head.is(flags::folded) && head.returned() && info(head.call).is_probe();
}

/// Whether the operations that the event posts go on after it, under its request.
inline bool leaves_request(const Record& head) {
    return head.request != no_request && head.returned();
}

/// Calls `visit(record, side)` for each operation that an event with Effect::posts posts.
template <typename Visit>
[[gnu::always_inline]] inline void each_posting(const Event& event, const Visit& visit) {
    const Side side = effect_of(event->call).side;
    if ((side == Side::local && event->request == no_request) ||
        (event->failure != Failure::none && place_after_failure(*event.head) != Place::kept)) {
        return;
    }
    visit(*event.head, side != Side::collective && event->peer == proc_null ? Side::local : side);
    for (const Record& part : event.parts()) {
        if (part.part == Part::receive_half) {
            visit(part, part.peer == proc_null ? Side::local : Side::receive);
            return;
        }
    }
}

/// Likewise for Effect::starts. Each has a request of its own.
template <typename Visit>
[[gnu::always_inline]] inline void each_start(const Event& event, const Visit& visit) {
    for (const Record& part : event.parts()) {
        if (part.part == Part::started && part.request != no_request &&
            event->failure == Failure::none) {
            const Side side = effect_of(part.call).side;
            visit(part, side != Side::collective && part.peer == proc_null ? Side::local : side);
        }
    }
}

/// How a part of a resume, or of an event with Effect::requests, ends its request. `open` is a call
/// that is blocked on it for good.
[[gnu::always_inline]] inline bool ends_request(const Record& head, const Record& part,
                                                Closing& closing) {
    if (part.part == Part::completed) [[likely]] {
        closing = part.is(flags::cancelled)   ? Closing::cancelled
                  : head.call == Call::resume ? Closing::unseen
                                              : Closing::completed;
        return true;
    }
    closing = head.returned() ? Closing::freed : Closing::open;
    return head.returned() ? head.call == Call::Request_free && head.failure == Failure::none
                           : part.part == Part::awaited;
}

}  // namespace mpitap::matching
