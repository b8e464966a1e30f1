#include "interpose/handles/comm_table.hpp"

#include <algorithm>

namespace mpitap::handles {
namespace {

std::uint64_t hash_of(const RankList& ranks) {
    std::uint64_t hash = 0;
    for (const RankList::Range& range : ranks.ranges()) {
        hash = hash_bytes(bytes_of(range), hash);
    }
    return hash;
}

std::uint64_t combine(std::uint64_t seed, std::uint64_t value) {
    return hash_bytes(bytes_of(value), seed);
}

}  // namespace

CommOrigin CommTable::count_creation(std::uint32_t parent) {
    const Lock lock;
    const auto found = objects_.find(parent);
    if (found == objects_.end()) {
        return {};
    }
    return {parent, combine(found->second.identity, found->second.creations++), true};
}

void CommTable::uncount_creation(std::uint32_t parent) {
    const Lock lock;
    if (const auto found = objects_.find(parent); found != objects_.end()) {
        --found->second.creations;
    }
}

std::int32_t CommTable::count_persistent_collective(std::uint32_t id) {
    const Lock lock;
    const auto found = objects_.find(id);
    return found == objects_.end() ? absent : found->second.persistent_collectives++;
}

CommOrigin CommTable::joint_origin(std::uint32_t parent, std::string_view tag) {
    const Lock lock;
    const auto found = objects_.find(parent);
    return {parent, hash_bytes(tag, found == objects_.end() ? 0 : found->second.identity), false};
}

CommLayout CommTable::layout_of(std::uint32_t id) {
    const Lock lock;
    const auto found = objects_.find(id);
    return found == objects_.end() ? CommLayout{} : found->second.layout;
}

CommInfo CommTable::define(CommKind kind, Handle handle, const CommOrigin& origin,
                           CommLayout layout, std::string name) {
    const Lock lock;
    // The two sides of an inter-communicator see its groups the other way round.
    std::uint64_t identity = combine(origin.seed, hash_of(layout.members) + hash_of(layout.remote));
    if (!origin.is_counted) {
        identity = combine(identity, occurrences_[identity]++);
    }
    CommInfo place{next_id_++,
                   layout.rank,
                   layout.members.size(),
                   layout.remote.size(),
                   static_cast<std::int32_t>(layout.sources.size()),
                   static_cast<std::int32_t>(layout.destinations.size())};
    const Object& object = objects_[place.id] = {identity, kind, origin.parent, std::move(layout)};
    if (std::ranges::count(object.layout.sources, proc_null) > 0 ||
        std::ranges::count(object.layout.destinations, proc_null) > 0) {
        place.with_null_neighbors = &object.layout;
    }
    publish(place.id, object, std::move(name));
    infos_.set(key_of(kind, handle), place);
    return place;
}

std::uint32_t CommTable::define_path(std::string path) {
    const Lock lock;
    const std::uint32_t id = next_id_++;
    const std::int32_t rank = writer_->membership().rank;
    CommLayout alone;
    alone.members.push_back(rank);
    publish(id, {combine(writer_->process().id, id), CommKind::file, no_comm, alone},
            std::move(path));
    writer_->forget_comm(id);
    return id;
}

void CommTable::rename(std::uint32_t id, std::string name) {
    const Lock lock;
    if (const auto found = objects_.find(id); found != objects_.end()) {
        publish(id, found->second, std::move(name));
    }
}

void CommTable::forget(CommKind kind, Handle handle, std::uint32_t id) {
    const Lock lock;
    infos_.take_if(key_of(kind, handle), [id](const CommInfo& place) { return place.id == id; });
    objects_.erase(id);
    writer_->forget_comm(id);
}

void CommTable::publish(std::uint32_t id, const Object& object, std::string name) {
    Definitions added;
    added.comms.push_back({id, object.identity, object.kind, object.parent, object.layout.members,
                           object.layout.remote, std::move(name)});
    writer_->define(std::move(added));
}

}  // namespace mpitap::handles
