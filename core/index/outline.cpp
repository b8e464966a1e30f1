#include "core/index/outline.hpp"

#include <algorithm>

#include "core/model/limits.hpp"
#include "core/storage/job_section.hpp"

namespace mpitap::index {
namespace {

template <typename Self, typename Visit>
void each_section(Self& outline, const Visit& visit) {
    visit("slices", outline.slices);
    visit("chunk index", outline.chunks);
    visit("ranks", outline.ranks);
    visit("regions", outline.regions);
    visit("region misuses", outline.misuses);
    visit("level index", outline.levels);
}

template <typename Entry>
std::uint64_t bytes_of_all(const std::vector<Entry>& entries) {
    return entries.empty() ? 0 : entries.back().offset + entries.back().bytes;
}

bool covers_all_ranks(const Outline& outline, const Job& job) {
    std::size_t slice = 0;
    std::int32_t rank = 0;
    std::uint64_t offset = 0;
    for (const ChunkEntry& chunk : outline.chunks) {
        if (chunk.slice != slice || chunk.first_rank != rank || chunk.ranks == 0 ||
            chunk.offset != offset || chunk.bytes > limits::chunk_bytes) {
            return false;
        }
        offset += chunk.bytes;
        rank = chunk.end_rank() == std::ssize(job.ranks) ? 0 : chunk.end_rank();
        slice += rank == 0 ? 1 : 0;
        if (rank > std::ssize(job.ranks)) {
            return false;
        }
    }
    return rank == 0 && slice == outline.slices.size();
}

/// A checksum finds accidents, but anybody can compute one.
bool is_consistent(const Outline& outline, const Job& job) {
    const auto all = [](const auto& entries, const auto& check) {
        return std::all_of(entries.begin(), entries.end(), check);
    };
    const auto is_name = [&](std::int32_t name) {
        return name >= 0 && name < std::ssize(job.names);
    };
    const auto is_time = [](std::int64_t time) { return time >= 0 && time <= limits::latest_ns; };
    const auto is_region = [&](const RegionNode& node) {
        const std::ptrdiff_t id = &node - outline.regions.data();
        return id == no_region ? node.depth == 0 && node.parent == no_region
                               : node.parent < id && is_name(node.name) &&
                                     node.depth == outline.regions[node.parent].depth + 1 &&
                                     node.depth <= deepest_region;
    };
    const auto is_rank = [&](const RankEntry& rank) {
        return is_time(rank.work_from_ns) && is_time(rank.paused_ns) &&
               rank.work_to_ns <= limits::latest_ns;
    };
    const auto is_misuse = [&](const MisuseEntry& entry) {
        return entry.misuse <= Misuse::too_many && entry.rank >= 0 && entry.times > 0 &&
               entry.times <= UINT32_MAX * std::int64_t{64} && entry.rank < std::ssize(job.ranks) &&
               is_name(entry.name) &&
               (entry.misuse != Misuse::misnamed_end || is_name(entry.other_name));
    };
    const auto is_level = [&](const LevelEntry& level) {
        return level.shift < 63 && level.first_rank >= 0 && level.ranks > 0 &&
               level.ranks <= std::ssize(job.ranks) - level.first_rank &&
               level.bytes <= limits::block_bytes;
    };
    const std::vector<std::int64_t>& starts = outline.slices;
    return !starts.empty() && starts.front() == 0 && is_time(starts.back()) &&
           std::adjacent_find(starts.begin(), starts.end(), std::greater_equal()) == starts.end() &&
           covers_all_ranks(outline, job) && outline.ranks.size() == job.ranks.size() &&
           all(outline.ranks, is_rank) && !outline.regions.empty() &&
           outline.regions.size() <= most_regions + 1 && all(outline.regions, is_region) &&
           all(outline.misuses, is_misuse) && all(outline.levels, is_level);
}

}  // namespace

std::size_t Outline::slice_at(std::int64_t time_ns) const {
    return std::upper_bound(slices.begin() + 1, slices.end(), time_ns) - slices.begin() - 1;
}

storage::FileEnds file_ends(const Job& job, const Outline& outline) {
    const std::string job_bytes = storage::save_job(job);
    std::vector<storage::Section> sections{{storage::job_section, job_bytes}};
    each_section(outline, [&](std::string_view name, const auto& entries) {
        sections.push_back({name, storage::array_bytes(entries)});
    });
    const std::array<storage::BulkSection, 2> bulk{
        {{chunks_section, bytes_of_all(outline.chunks)},
         {levels_section, bytes_of_all(outline.levels)}}};
    return storage::lay_out_sections(sections, bulk);
}

Outline read_outline(const storage::Directory& directory, const File& file, const Job& job) {
    Outline outline;
    each_section(outline, [&]<typename Entry>(std::string_view name, std::vector<Entry>& entries) {
        const std::optional<std::string> bytes = directory.read(name);
        if (!bytes) {
            storage::refuse_without_job(file);
        }
        entries = storage::array_from<Entry>(*bytes);
    });
    if (!is_consistent(outline, job)) {
        storage::refuse_without_job(file);
    }
    return outline;
}

}  // namespace mpitap::index
