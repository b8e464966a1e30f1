// Gives each operation of one rank its ordinal on its channel, once its outcome is known.
#pragma once

#include <tsl/robin_map.h>

#include <array>

#include "core/matching/endpoints.hpp"
#include "core/matching/visibility.hpp"

namespace mpitap::matching {

/// All that later events tell about a posting.
struct Outcome {
    std::int64_t start = 0;  // of the call that ended it
    std::int64_t end = 0;
    std::int32_t peer = absent;  // of the message that arrived
    std::int32_t tag = absent;
    Closing closing = Closing::open;
    bool cancel_asked = false;
    bool outlived_gap = false;    // in which a receive may have been cancelled
    bool outlived_pause = false;  // likewise
    bool overlapped = false;      // by another thread's posting on the same channel
    bool polled = false;

    bool operator==(const Outcome&) const = default;
};

/// An operation, or something else that has a place among a rank's postings.
struct Posting {
    enum class Type : std::uint8_t {
        operation,
        hidden,    // `number` operations that a pause hid
        loss,      // an unknown number of operations
        creation,  // of a communicator
    };

    std::int64_t start = 0;
    std::int64_t returned = 0;
    std::uint64_t number = 0;  // among the operations of its rank
    Envelope envelope;
    std::uint32_t site = no_site;
    std::uint32_t thread = 0;
    Call call = Call::flush;
    Side side = Side::local;
    Type type = Type::operation;
    std::uint8_t flags = 0;  // of an Endpoint
    bool settled = true;     // no event will change its outcome
    Outcome outcome;
};

class Ordinals {
public:
    /// `recorded` tells by rank whether the trace has its calls.
    Ordinals(std::int32_t rank, const std::vector<bool>& recorded, EndpointWriter& out,
             Visibility& visibility)
        : rank_(rank), recorded_(recorded), out_(out), visibility_(visibility) {}

    /// In order of posting.
    void add(const Posting& posting);

private:
    void add_message(const Posting& posting);
    void add_collective(const Posting& posting);
    void place(const Posting& posting, const Channel& channel, unsigned flags);
    void reject(const Posting& posting, Match match);

    std::int32_t rank_;
    const std::vector<bool>& recorded_;
    EndpointWriter& out_;
    Visibility& visibility_;
    /// For its sends, and for all else.
    std::array<tsl::robin_map<Channel, EndpointWriter::Source, ChannelHash>, 2> sources_;
};

}  // namespace mpitap::matching
