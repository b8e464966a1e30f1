// From return addresses to source lines, with libdw.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/model/job.hpp"

namespace mpitap::symbols {

struct ResolvedSites {
    /// One for each address. Where a site has a file and a line, its location is left empty.
    std::vector<Site> sites;
    std::string trouble;  // if the module's file could not be used
};

/// Uses the module's file only if it is still the one that ran, and never the network.
ResolvedSites resolve_sites(const ModuleDefinition& definition,
                            std::span<const std::uint64_t> return_addresses);

/// Gives each site with a file its location: the line, after as few of the path's last components
/// as tell it from the other files.
void locate_by_file(std::vector<Site>& sites);

}  // namespace mpitap::symbols
