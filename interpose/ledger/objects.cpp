#include "interpose/ledger/objects.hpp"

#include <algorithm>

#include "interpose/recorder/recorder.hpp"

namespace mpitap {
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

Lineage Objects::count_creation(std::uint32_t parent) {
    const Lock lock;
    const auto found = objects_.find(parent);
    if (found == objects_.end()) {
        return {};
    }
    return {parent, combine(found->second.identity, found->second.creations++), true};
}

void Objects::uncount_creation(std::uint32_t parent) {
    const Lock lock;
    if (const auto found = objects_.find(parent); found != objects_.end()) {
        --found->second.creations;
    }
}

std::int32_t Objects::count_persistent_collective(std::uint32_t id) {
    const Lock lock;
    const auto found = objects_.find(id);
    return found == objects_.end() ? absent : found->second.persistent_collectives++;
}

Lineage Objects::joint_lineage(std::uint32_t parent, std::string_view tag) {
    const Lock lock;
    const auto found = objects_.find(parent);
    return {parent, hash_bytes(tag, found == objects_.end() ? 0 : found->second.identity), false};
}

Shape Objects::shape_of(std::uint32_t id) {
    const Lock lock;
    const auto found = objects_.find(id);
    return found == objects_.end() ? Shape{} : found->second.shape;
}

Place Objects::define(CommKind kind, Handle handle, const Lineage& lineage, Shape shape,
                      std::string name) {
    const Lock lock;
    // The two sides of an inter-communicator see its groups the other way round.
    std::uint64_t identity = combine(lineage.seed, hash_of(shape.members) + hash_of(shape.remote));
    if (!lineage.is_counted) {
        identity = combine(identity, occurrences_[identity]++);
    }
    Place place{next_id_++,
                shape.rank,
                shape.members.size(),
                shape.remote.size(),
                static_cast<std::int32_t>(shape.sources.size()),
                static_cast<std::int32_t>(shape.destinations.size())};
    const Object& object = objects_[place.id] = {identity, kind, lineage.parent, std::move(shape)};
    if (std::ranges::count(object.shape.sources, proc_null) > 0 ||
        std::ranges::count(object.shape.destinations, proc_null) > 0) {
        place.with_null_neighbors = &object.shape;
    }
    publish(place.id, object, std::move(name));
    places_.set(key_of(kind, handle), place);
    return place;
}

std::uint32_t Objects::define_path(std::string path) {
    const Lock lock;
    RankWriter& writer = recorder().writer();
    const std::uint32_t id = next_id_++;
    const std::int32_t rank = writer.membership().rank;
    Shape alone;
    alone.members.push_back(rank);
    publish(id, {combine(writer.process().id, id), CommKind::file, no_comm, alone},
            std::move(path));
    writer.forget_comm(id);
    return id;
}

void Objects::rename(std::uint32_t id, std::string name) {
    const Lock lock;
    if (const auto found = objects_.find(id); found != objects_.end()) {
        publish(id, found->second, std::move(name));
    }
}

void Objects::forget(CommKind kind, Handle handle, std::uint32_t id) {
    const Lock lock;
    places_.take_if(key_of(kind, handle), [id](const Place& place) { return place.id == id; });
    objects_.erase(id);
    recorder().writer().forget_comm(id);
}

void Objects::publish(std::uint32_t id, const Object& object, std::string name) {
    Definitions news;
    news.comms.push_back({id, object.identity, object.kind, object.parent, object.shape.members,
                          object.shape.remote, std::move(name)});
    recorder().writer().define(std::move(news));
}

}  // namespace mpitap
