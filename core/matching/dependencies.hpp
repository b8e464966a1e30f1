// Who needs whom within one collective call.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matching/ledger.hpp"

namespace mpitap::matching {

/// A rank of a communicator. The groups of an inter-communicator follow one another.
struct Member {
    std::int32_t rank = 0;
    bool remote = false;
    std::uint64_t calls = 0;
    std::vector<std::uint32_t> sources;  // the positions of its neighbours
    // While one call is being decided:
    Tracked* op = nullptr;  // null if it was not seen
    Tracked* awaited = nullptr;
};

/// A large-count call matches the ordinary one.
std::string_view plain_name(Call call);

/// Whether the operations linked from `first` name the same call and root.
bool members_agree(const Tracked& first);

/// Sets `awaited` of each member that needs others and saw them all. `topology` holds the same
/// members with their sources.
void find_awaited(std::span<Member> members, Kind kind, std::span<const Member> topology);

}  // namespace mpitap::matching
