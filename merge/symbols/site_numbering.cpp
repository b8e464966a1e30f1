#include "merge/symbols/site_numbering.hpp"

#include <fmt/core.h>

#include "merge/symbols/symbolizer.hpp"

namespace mpitap::symbols {

std::vector<std::uint32_t> SiteNumbering::add(std::vector<ModuleDefinition> rank_modules,
                                              std::vector<SiteDefinition> rank_sites) {
    std::map<std::uint32_t, std::size_t> modules;
    for (ModuleDefinition& module : rank_modules) {
        modules[module.id] = number(module);
    }
    std::vector<std::uint32_t> numbers{no_site};
    for (SiteDefinition& local : rank_sites) {
        const auto module = modules.find(local.module);
        if (local.id == no_site || (local.module != 0 && module == modules.end())) {
            continue;
        }
        numbers.resize(local.id + 1, no_site);
        local.caller = local.caller < local.id ? numbers[local.caller] : no_site;
        numbers.back() = number(local, local.module == 0 ? in_no_file : module->second);
    }
    return numbers;
}

std::vector<std::uint32_t> SiteNumbering::finish(Job& job) {
    for (const Module& module : modules_) {
        resolve(module, job);
    }
    locate_by_file(sites_);
    return join_alike(job);
}

std::size_t SiteNumbering::number(ModuleDefinition& module) {
    // Copies of one build on several hosts have times of their own.
    const bool has_id = !module.build_id.empty();
    const auto [place, is_new] =
        module_numbers_.try_emplace({module.path, module.build_id, has_id ? 0 : module.file_bytes,
                                     has_id ? 0 : module.modified_ns},
                                    modules_.size());
    if (is_new) {
        modules_.push_back({std::move(module)});
    }
    return place->second;
}

std::uint32_t SiteNumbering::number(const SiteDefinition& local, std::size_t module) {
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

void SiteNumbering::resolve(const Module& module, Job& job) {
    if (module.sites.empty()) {
        return;
    }
    ResolvedSites resolved = resolve_sites(module.definition, module.addresses);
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
std::vector<std::uint32_t> SiteNumbering::join_alike(Job& job) {
    std::map<std::tuple<std::string, std::string, std::string, std::uint32_t>, std::uint32_t> lines;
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

}  // namespace mpitap::symbols
