// Long work reports its progress here; only the command line knows how to show it.
#pragma once

#include <string_view>

namespace mpitap::inline support {

struct ProgressCallbacks {
    /// Called from one thread at a time, with a task such as "merging" and a fraction up to 1.
    void (*show)(std::string_view task, double fraction) = [](std::string_view, double) {};
    void (*clear)() = [] {};
};

/// Set before any work starts. By default nothing is shown.
inline constinit ProgressCallbacks progress;

}  // namespace mpitap::inline support
