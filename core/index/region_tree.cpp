#include "core/index/region_tree.hpp"

namespace mpitap::index {

std::string path_of(RegionId region, const RegionNodes& nodes, const Job& job) {
    if (region == no_region) {
        return "";
    }
    const RegionNode& node = nodes[region];
    return (node.parent == no_region ? "" : path_of(node.parent, nodes, job) + "/") +
           job.names[node.name];
}

RegionId RegionTree::add(RegionId parent, std::int32_t name) {
    const RegionId known = find(parent, name);
    if (known != no_region || nodes_[parent].depth == deepest_region ||
        nodes_.size() > most_regions) {
        return known;
    }
    nodes_.push_back({name, parent, static_cast<std::uint16_t>(nodes_[parent].depth + 1)});
    return children_[pair_key(parent, name)] = static_cast<RegionId>(nodes_.size() - 1);
}

void RegionTree::add(const RegionNodes& others) {
    std::vector<RegionId> own{no_region};
    for (const RegionNode& node : std::span(others).subspan(1)) {
        const bool lost_parent = node.parent != no_region && own[node.parent] == no_region;
        own.push_back(lost_parent ? no_region : add(own[node.parent], node.name));
    }
}

}  // namespace mpitap::index
