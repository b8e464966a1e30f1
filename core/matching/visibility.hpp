// What the trace does not show of each rank.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matching/operation.hpp"
#include "core/model/job.hpp"

namespace mpitap::matching {

inline constexpr std::uint64_t last_order = ~std::uint64_t{0};

/// A communicator, peer and tag, each of which may stand for all: `no_comm`, `any`.
struct Envelope {
    std::uint32_t comm = no_comm;
    std::int32_t peer = any;
    std::int32_t tag = any;

    template <typename Source>
    static Envelope of(const Source& source) {
        return {source.comm, source.peer, source.tag};
    }
    /// Whether some message fits both.
    [[nodiscard]] bool meets(const Envelope& other) const {
        return (comm == other.comm || comm == no_comm || other.comm == no_comm) &&
               (peer == other.peer || peer == any || other.peer == any) &&
               (tag == other.tag || tag == any || other.tag == any);
    }
    bool operator==(const Envelope&) const = default;
};

class Visibility {
public:
    explicit Visibility(const Job& job);

    /// Whether the trace has its calls at all. False for the special values of `peer`.
    [[nodiscard]] bool is_recorded(std::int32_t rank) const {
        return rank >= 0 && ranks_[rank].recorded;
    }
    [[nodiscard]] bool is_paused(std::int32_t rank) const {
        return rank >= 0 && ranks_[rank].paused;
    }
    void set_paused(std::int32_t rank, bool paused) { ranks_[rank].paused = paused; }

    /// The rank made an unknown number of such operations, so the places of those that it posts
    /// after `order` are unknown.
    void lose_count(std::int32_t rank, Side side, Envelope envelope, std::uint64_t order);
    /// Nothing can have been lost on a communicator before it was made.
    void note_creation(std::int32_t rank, std::uint32_t comm);

    [[nodiscard]] bool has_losses(std::int32_t rank) const { return ranks_[rank].has_losses; }
    [[nodiscard]] bool lost_count(std::int32_t rank, Side side, const Envelope& envelope,
                                  std::uint64_t before = last_order) const {
        return has_losses(rank) && finds_loss(rank, side, envelope, before);
    }

private:
    struct Flags {
        bool recorded = false;
        bool paused = false;
        bool has_losses = false;
    };
    struct Loss {
        Side side;
        Envelope envelope;
        std::uint64_t order;
    };
    struct Losses {
        std::vector<Loss> all;
        std::vector<std::uint32_t> newer_comms;  // sorted; made since the last loss on all comms
    };

    [[nodiscard]] bool finds_loss(std::int32_t rank, Side side, const Envelope& envelope,
                                  std::uint64_t before) const;

    std::vector<Flags> ranks_;
    std::vector<Losses> losses_;
};

}  // namespace mpitap::matching
