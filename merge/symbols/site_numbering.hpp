// From the addresses that ranks recorded to the job's sites.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/job.hpp"

namespace mpitap::symbols {

/// Numbers the distinct addresses first, and then the distinct lines that they turn out to be.
class SiteNumbering {
public:
    /// Takes one rank's definitions, in order of id. Returns the number of each id's address.
    std::vector<std::uint32_t> add(std::vector<ModuleDefinition> rank_modules,
                                   std::vector<SiteDefinition> rank_sites);

    /// Fills in the job's sites, and adds a trouble for each module that is no longer as it ran.
    /// Returns the site of each address.
    std::vector<std::uint32_t> finish(Job& job);

private:
    static constexpr std::size_t in_no_file = -1;

    struct Module {
        ModuleDefinition definition;
        std::vector<std::uint64_t> addresses{};
        std::vector<std::uint32_t> sites{};
    };

    std::size_t number(ModuleDefinition& module);
    std::uint32_t number(const SiteDefinition& local, std::size_t module);
    void resolve(const Module& module, Job& job);
    std::vector<std::uint32_t> join_alike(Job& job);

    std::vector<Module> modules_;
    std::map<std::tuple<std::string, std::string, std::int64_t, std::int64_t>, std::size_t>
        module_numbers_;
    std::vector<Site> sites_{1};
    std::map<std::tuple<std::size_t, std::uint64_t, std::uint32_t, std::uint32_t, std::string,
                        std::string>,
             std::uint32_t>
        site_numbers_;
};

}  // namespace mpitap::symbols
