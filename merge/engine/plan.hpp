// All that a worker needs to merge any slice of a job.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/definitions.hpp"
#include "merge/clocks/conversion.hpp"
#include "merge/discover/block.hpp"

namespace mpitap::engine {

/// Events in order of start: one stream of a rank, or a run that an earlier pass made of several.
struct Source {
    std::int32_t rank = absent;  // absent for a run
    std::uint32_t thread = 0;
    std::vector<discover::Block> blocks;
};

struct LocalComm {
    std::uint32_t comm = no_comm;
    std::uint32_t peers = 0;  // in Plan::groups
};

/// From one rank's numbers to the job's.
struct Translation {
    std::uint32_t host = 0;
    std::vector<std::uint32_t> sites;
    std::vector<LocalComm> comms;
    std::vector<std::int32_t> names;
};

/// Job::names starts with a stand-in for any name whose definition is lost.
inline constexpr std::int32_t lost_name = 0;

struct Plan {
    std::vector<std::string> files;
    std::vector<Source> sources;            // by rank, thread and depth, which breaks ties
    std::vector<Translation> translations;  // by rank
    std::vector<RankList> groups;
    std::vector<clocks::Conversion> conversions;  // by host
};

/// Turns a rank's communicator and its rank in it into the job's number and a world rank.
inline void translate_peer(const Plan& plan, const Translation& translation, std::int32_t own_rank,
                           std::uint32_t& comm, std::int32_t& peer) {
    const LocalComm local = comm < translation.comms.size() ? translation.comms[comm] : LocalComm();
    comm = local.comm;
    if (peer >= 0) {
        if (local.comm == world_comm) [[likely]] {
            peer = peer < std::ssize(plan.translations) ? peer : unknown_peer;
        } else {
            peer = local.comm == no_comm ? unknown_peer : plan.groups[local.peers].at(peer);
        }
    } else if (peer <= own_root) {
        peer = peer == own_root ? own_rank : unknown_peer;
    }
}

}  // namespace mpitap::engine
