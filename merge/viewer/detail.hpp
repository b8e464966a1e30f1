// Every call, region, request and message of the detail windows.
#pragma once

#include <string>

#include "merge/viewer/detail_windows.hpp"

namespace mpitap::viewer {

struct Detail {
    std::vector<DetailWindow> windows;
    Marks marks{};
    std::vector<std::string> notices{};
};

/// Only on a trace that is not shared.
Detail read_detail(const Axes& axes, std::vector<DetailWindow> windows);

}  // namespace mpitap::viewer
