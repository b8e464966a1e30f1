#include "tests/support/paths.hpp"

namespace mpitap::test {

std::string source_path(const std::string& relative) { return SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return BUILD_DIR "/" + relative; }

std::string conda_prefix(const std::string& name) {
    return std::string(name == "mpich5" ? MPICH5_PREFIX : "") +
           (name == "openmpi5" ? OPENMPI5_PREFIX : "");
}

}  // namespace mpitap::test
