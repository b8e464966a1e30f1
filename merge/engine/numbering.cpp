#include "merge/engine/numbering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/storage/merged_file_checks.hpp"
#include "merge/symbols/symbolizer.hpp"

namespace mpitap::engine {
namespace {

/// Takes the last definition of each id, in order of id. Ids are dense unless definitions were
/// lost, so one far beyond their count is not worth a table that reaches it.
template <typename Definition>
std::vector<Definition> take_latest(std::vector<Definition>& all) {
    std::vector<Definition> latest = std::exchange(all, {});
    const std::size_t beyond = latest.size() + (1U << 18);
    std::erase_if(latest, [&](const Definition& each) { return each.id >= beyond; });
    std::reverse(latest.begin(), latest.end());
    std::stable_sort(latest.begin(), latest.end(),
                     [](const auto& left, const auto& right) { return left.id < right.id; });
    latest.erase(
        std::unique(latest.begin(), latest.end(),
                    [](const auto& left, const auto& right) { return left.id == right.id; }),
        latest.end());
    return latest;
}

class NameNumbering {
public:
    explicit NameNumbering(Job& job) : names_(job.names) { names_ = {lost_name_text}; }

    void add(Definitions& definitions, Translation& translation) {
        for (NameDefinition& name : take_latest(definitions.names)) {
            const auto [place, is_new] = numbers_.try_emplace(name.text, names_.size());
            if (is_new) {
                names_.push_back(std::move(name.text));
            }
            translation.names.resize(name.id, lost_name);
            translation.names.push_back(place->second);
        }
    }

private:
    std::vector<std::string>& names_;
    std::unordered_map<std::string, std::int32_t> numbers_;
};

class CommNumbering {
public:
    CommNumbering(Job& job, Plan& plan) : job_(job), groups_(plan.groups) {
        job.comms.emplace_back().members = RankList::first(std::ssize(job.ranks));
        groups_.resize(2);
    }

    void add(Definitions& definitions, Translation& translation) {
        translation.comms = {{world_comm}};
        for (CommDefinition& local : take_latest(definitions.comms)) {
            const std::optional<LocalComm> comm =
                local.id == world_comm ? LocalComm{world_comm} : number(local, translation);
            if (!comm) {
                continue;
            }
            translation.comms.resize(local.id + 1);
            translation.comms.back() = *comm;
            if (std::string& name = job_.comms[comm->comm].name; name.empty()) {
                name = std::move(local.name);
            }
        }
    }

private:
    /// Communicator N has groups 2N and 2N + 1. None for a definition that makes no sense.
    std::optional<LocalComm> number(const CommDefinition& local, const Translation& translation) {
        if (local.kind > CommKind::file || !storage::fits_world(local.members, job_.ranks.size()) ||
            !storage::fits_world(local.remote, job_.ranks.size())) {
            return std::nullopt;
        }
        const auto [place, is_new] = numbers_.try_emplace(local.identity, job_.comms.size());
        const std::uint32_t comm = place->second;
        if (is_new) {
            const bool knows_parent = local.parent < translation.comms.size();
            job_.comms.push_back({local.kind,
                                  knows_parent ? translation.comms[local.parent].comm : no_comm,
                                  local.members,
                                  local.remote,
                                  {}});
            groups_.push_back(local.members);
            groups_.push_back(local.remote);
        }
        const RankList& peers = local.remote.empty() ? local.members : local.remote;
        for (const std::uint32_t group : {2 * comm, 2 * comm + 1}) {
            if (groups_[group] == peers) {
                return LocalComm{comm, group};
            }
        }
        return std::nullopt;
    }

    Job& job_;
    std::vector<RankList>& groups_;
    std::unordered_map<std::uint64_t, std::uint32_t> numbers_;  // by identity
};

/// Numbers the distinct addresses first, and then the distinct lines that they turn out to be.
class SiteNumbering {
public:
    void add(Definitions& definitions, Translation& translation) {
        std::map<std::uint32_t, std::size_t> modules;
        for (ModuleDefinition& module : take_latest(definitions.modules)) {
            modules[module.id] = number(module);
        }
        translation.sites = {no_site};
        for (SiteDefinition& local : take_latest(definitions.sites)) {
            const auto module = modules.find(local.module);
            if (local.id == no_site || (local.module != 0 && module == modules.end())) {
                continue;
            }
            translation.sites.resize(local.id + 1, no_site);
            local.caller = local.caller < local.id ? translation.sites[local.caller] : no_site;
            translation.sites.back() =
                number(local, local.module == 0 ? in_no_file : module->second);
        }
    }

    /// Returns whether every module was there as it ran.
    bool finish(Job& job, Plan& plan) {
        const std::size_t troubles = job.troubles.size();
        for (const Module& module : modules_) {
            resolve(module, job);
        }
        symbols::locate_by_file(sites_);
        const std::vector<std::uint32_t> numbers = join_alike(job);
        for (Translation& translation : plan.translations) {
            for (std::uint32_t& site : translation.sites) {
                site = numbers[site];
            }
        }
        return job.troubles.size() == troubles;
    }

private:
    static constexpr std::size_t in_no_file = -1;

    struct Module {
        ModuleDefinition definition;
        std::vector<std::uint64_t> addresses{};
        std::vector<std::uint32_t> sites{};
    };

    std::size_t number(ModuleDefinition& module) {
        // Copies of one build on several hosts have times of their own.
        const bool has_id = !module.build_id.empty();
        const auto [place, is_new] = module_numbers_.try_emplace(
            {module.path, module.build_id, has_id ? 0 : module.file_bytes,
             has_id ? 0 : module.modified_ns},
            modules_.size());
        if (is_new) {
            modules_.push_back({std::move(module)});
        }
        return place->second;
    }

    std::uint32_t number(const SiteDefinition& local, std::size_t module) {
        const auto [place, is_new] = site_numbers_.try_emplace(
            {module, local.address, local.caller, local.line, local.file, local.function},
            sites_.size());
        if (is_new) {
            sites_.push_back({fmt::format("{:#x}", local.address), local.function, local.file,
                              local.line, "", local.caller});
            if (module != in_no_file) {
                modules_[module].addresses.push_back(local.address);
                modules_[module].sites.push_back(place->second);
            }
        }
        return place->second;
    }

    void resolve(const Module& module, Job& job) {
        if (module.sites.empty()) {
            return;
        }
        symbols::ResolvedSites resolved =
            symbols::resolve_sites(module.definition, module.addresses);
        for (std::size_t position = 0; position < module.sites.size(); ++position) {
            Site& site = sites_[module.sites[position]];
            resolved.sites[position].caller = site.caller;
            site = std::move(resolved.sites[position]);
        }
        if (!resolved.trouble.empty()) {
            job.troubles.push_back(std::move(resolved.trouble));
        }
    }

    /// A compiler makes several calls of one line when it unrolls or inlines.
    std::vector<std::uint32_t> join_alike(Job& job) {
        std::map<std::tuple<std::string, std::string, std::string, std::uint32_t>, std::uint32_t>
            lines;
        std::vector<std::uint32_t> numbers;
        numbers.reserve(sites_.size());
        for (Site& site : sites_) {
            site.caller = site.caller == no_site ? no_site : numbers[site.caller];
            const auto [place, is_new] = lines.try_emplace(
                {site.location, site.function, site.module, site.caller}, job.sites.size());
            if (is_new) {
                job.sites.push_back(std::move(site));
            }
            numbers.push_back(place->second);
        }
        return numbers;
    }

    std::vector<Module> modules_;
    std::map<std::tuple<std::string, std::string, std::int64_t, std::int64_t>, std::size_t>
        module_numbers_;
    std::vector<Site> sites_{1};
    std::map<std::tuple<std::size_t, std::uint64_t, std::uint32_t, std::uint32_t, std::string,
                        std::string>,
             std::uint32_t>
        site_numbers_;
};

}  // namespace

bool number_definitions(std::span<discover::ScannedProcess> ranks, Job& job, Plan& plan) {
    NameNumbering names(job);
    CommNumbering comms(job, plan);
    SiteNumbering sites;
    for (discover::ScannedProcess& rank : ranks) {
        Translation& translation = plan.translations[rank.membership().rank];
        names.add(rank.definitions, translation);
        comms.add(rank.definitions, translation);
        sites.add(rank.definitions, translation);
    }
    return sites.finish(job, plan);
}

}  // namespace mpitap::engine
