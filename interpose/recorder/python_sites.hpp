#pragma once

#include <cstdint>

#include "interpose/recorder/sites.hpp"

namespace mpitap::recorder {

/// The line of the script that this thread is running, with up to `frames` - 1 callers. Gives
/// `no_site` where there is none, or where asking could mean waiting for another Python thread.
std::uint32_t python_site(Sites& sites, int frames);

}  // namespace mpitap::recorder
