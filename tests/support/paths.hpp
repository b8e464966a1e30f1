#pragma once

#include <string>

namespace mpitap::test {

/// Absolute paths, from the top of the checkout and of the build folder.
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

inline std::string utility_path() { return build_path("bin/mpitap"); }
inline std::string library_path() { return build_path("lib/libmpitap.so"); }

/// Where "mpich5" or "openmpi5" is installed; empty if the build was not told.
std::string conda_prefix(const std::string& name);

}  // namespace mpitap::test
