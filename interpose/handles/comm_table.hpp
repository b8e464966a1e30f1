// Communicators, windows and files. All members of one compute the same identity for it, from
// what each of them knows alone.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/definitions.hpp"
#include "interpose/buffer/rank_writer.hpp"
#include "interpose/handles/handle_table.hpp"

namespace mpitap::handles {

/// Who is in an object.
struct CommLayout {
    std::int32_t rank = 0;
    RankList members;
    RankList remote;
    std::vector<std::int32_t> sources;  // its own ranks, as in a Record
    std::vector<std::int32_t> destinations;
};

/// This process's place in an object: what the usual calls need.
struct CommInfo {
    std::uint32_t id = no_comm;
    std::int32_t rank = 0;
    std::int32_t size = 0;
    std::int32_t remote_size = 0;  // 0 unless it is an inter-communicator
    std::int32_t sources = 0;      // in its topology
    std::int32_t destinations = 0;
    const CommLayout* with_null_neighbors = nullptr;  // null if none is MPI_PROC_NULL

    [[nodiscard]] bool is_inter() const { return remote_size > 0; }
    /// How many blocks a collective's buffer for everyone has.
    [[nodiscard]] std::int32_t peers() const { return is_inter() ? remote_size : size; }
};

/// Where an object comes from, which together with its members identifies it.
struct CommOrigin {
    std::uint32_t parent = no_comm;
    std::uint64_t seed = 0;
    bool is_counted = false;  // else equal ones are numbered in their order of creation
};

class CommTable {
public:
    using Cache = HandleTable<CommInfo>::Cache;

    /// Where definitions go; set before the first one.
    void set_writer(buffer::RankWriter& writer) { writer_ = &writer; }

    MPITAP_HOT const CommInfo* find(CommKind kind, Handle handle, Cache& cache) const {
        return infos_.find(key_of(kind, handle), cache);
    }

    /// Counts a creation that is collective over `parent`, whatever comes of it.
    CommOrigin count_creation(std::uint32_t parent);
    /// MPI refused it, perhaps on this rank alone.
    void uncount_creation(std::uint32_t parent);
    /// How many persistent collectives were made on it before this one.
    std::int32_t count_persistent_collective(std::uint32_t id);
    /// For a creation by some of a parent's members, or with no parent at all.
    CommOrigin joint_origin(std::uint32_t parent, std::string_view tag);
    CommLayout layout_of(std::uint32_t id);

    /// The first object to be defined must be the world.
    CommInfo define(CommKind kind, Handle handle, const CommOrigin& origin, CommLayout layout,
                    std::string name = {});
    /// For a file that is named but not open.
    std::uint32_t define_path(std::string path);
    void rename(std::uint32_t id, std::string name);
    /// By now, another thread may have been given the handle for a new object.
    void forget(CommKind kind, Handle handle, std::uint32_t id);

private:
    struct Object {
        std::uint64_t identity = 0;
        CommKind kind = CommKind::communicator;
        std::uint32_t parent = no_comm;
        CommLayout layout;
        std::uint64_t creations = 0;
        std::int32_t persistent_collectives = 0;
    };

    static Handle key_of(CommKind kind, Handle handle) {
        return handle ^ Handle { static_cast<std::uint8_t>(kind) } << 62U;
    }

    void publish(std::uint32_t id, const Object& object, std::string name);

    HandleTable<CommInfo> infos_;
    std::unordered_map<std::uint32_t, Object> objects_;
    HandleMap<std::uint64_t> occurrences_;
    buffer::RankWriter* writer_ = nullptr;
    std::uint32_t next_id_ = world_comm;
};

}  // namespace mpitap::handles
