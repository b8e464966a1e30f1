// Communicators, windows and files. All members of one compute the same identity for it, from
// what each of them knows alone.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/definitions.hpp"
#include "interpose/ledger/handle_table.hpp"

namespace mpitap {

struct Shape;

/// This process's place in an object: what the usual calls need.
struct Place {
    std::uint32_t id = no_comm;
    std::int32_t rank = 0;
    std::int32_t size = 0;
    std::int32_t remote_size = 0;  // 0 unless it is an inter-communicator
    std::int32_t sources = 0;      // in its topology
    std::int32_t destinations = 0;
    const Shape* with_null_neighbors = nullptr;  // null if none is MPI_PROC_NULL

    [[nodiscard]] bool is_inter() const { return remote_size > 0; }
    /// How many blocks a collective's buffer for everyone has.
    [[nodiscard]] std::int32_t peers() const { return is_inter() ? remote_size : size; }
};

/// Who is in an object.
struct Shape {
    std::int32_t rank = 0;
    RankList members;
    RankList remote;
    std::vector<std::int32_t> sources;  // its own ranks, as in a Record
    std::vector<std::int32_t> destinations;
};

/// Where an object comes from, which together with its members identifies it.
struct Lineage {
    std::uint32_t parent = no_comm;
    std::uint64_t seed = 0;
    bool is_counted = false;  // else equal ones are numbered in their order of creation
};

class Objects {
public:
    using Cache = HandleTable<Place>::Cache;

    MPITAP_HOT const Place* find(CommKind kind, Handle handle, Cache& cache) const {
        return places_.find(key_of(kind, handle), cache);
    }

    /// Counts a creation that is collective over `parent`, whatever comes of it.
    Lineage count_creation(std::uint32_t parent);
    /// MPI refused it, perhaps on this rank alone.
    void uncount_creation(std::uint32_t parent);
    /// How many persistent collectives were made on it before this one.
    std::int32_t count_persistent_collective(std::uint32_t id);
    /// For a creation by some of a parent's members, or with no parent at all.
    Lineage joint_lineage(std::uint32_t parent, std::string_view tag);
    Shape shape_of(std::uint32_t id);

    /// The first object to be defined must be the world.
    Place define(CommKind kind, Handle handle, const Lineage& lineage, Shape shape,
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
        Shape shape;
        std::uint64_t creations = 0;
        std::int32_t persistent_collectives = 0;
    };

    static Handle key_of(CommKind kind, Handle handle) {
        return handle ^ Handle { static_cast<std::uint8_t>(kind) } << 62U;
    }

    static void publish(std::uint32_t id, const Object& object, std::string name);

    HandleTable<Place> places_;
    std::unordered_map<std::uint32_t, Object> objects_;
    HandleMap<std::uint64_t> occurrences_;
    std::uint32_t next_id_ = world_comm;
};

}  // namespace mpitap
