// The rhythm in which one thread sends to its partners, from which its time steps follow.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/index/open_state.hpp"
#include "core/support/hash.hpp"

namespace mpitap::traffic {

/// The sends of one site to one partner. For a neighbourhood collective, `partner` is the
/// communicator.
struct Route {
    std::uint32_t site = no_site;
    std::int32_t partner = absent;  // absent: those of the site's routes that were let go
    Call call = Call::flush;
    std::uint32_t completions = 0;  // the thread's, at the latest send
    /// Sends with no completing call between them are one round.
    std::int64_t rounds = 0;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
    std::int64_t first_ns = 0;
    std::int64_t last_ns = 0;
    std::int64_t outside_ns = 0;  // the thread's, at the latest round
    /// The time outside MPI before each of the latest rounds, on a logarithmic scale.
    std::array<std::uint8_t, 32> gaps{};

    /// Several rounds in quick succession, as for two directions with the same neighbour, are one
    /// exchange. They show as a long gap before every nth round, and short ones before the others.
    [[nodiscard]] std::int64_t exchanges() const;
};

/// A site that sends to the same few partners again and again.
struct RegularSite {
    Route marker;  // the route that counts its exchanges
    std::int64_t exchanges = 0;
    std::vector<std::int32_t> partners;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;

    auto fields() { return std::tie(marker, exchanges, partners, messages, bytes); }
};

class Routes {
public:
    void add_completion() { ++completions_; }
    /// `outside_ns` is the thread's time outside MPI so far.
    void add_send(const index::Operation& send, std::int32_t partner, std::int64_t outside_ns);

    [[nodiscard]] std::vector<RegularSite> regular_sites() const;

private:
    Route& route_of(std::uint32_t site, std::int32_t partner);
    void drop_rare_routes();

    std::vector<Route> routes_;
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> index_;
    std::uint32_t completions_ = 0;
};

}  // namespace mpitap::traffic
