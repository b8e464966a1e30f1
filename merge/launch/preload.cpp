#include "merge/launch/preload.hpp"

#include <cstdlib>

#include "core/support/error.hpp"

namespace mpitap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view library_name = "libmpitap.so";

/// The loader also expands $ORIGIN and the like.
bool suits_the_loader(const fs::path& path) {
    return path.native().find_first_of(" :$") == std::string::npos;
}

}  // namespace

Preload::Preload(const fs::path& shared_folder, const std::string& run_id)
    : folder_(fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib") {
    if (!fs::exists(folder_ / library_name)) {
        throw Error(ErrorKind::foreign, (folder_ / library_name).string() +
                                            " is missing; keep mpitap's bin and lib side by side");
    }
    if (!suits_the_loader(folder_)) {
        const fs::path parent =
            suits_the_loader(shared_folder) ? shared_folder : fs::temp_directory_path();
        const fs::path link = parent / (".mpitap-lib-" + run_id);
        fs::create_directories(parent);
        fs::create_directory_symlink(folder_, link);
        folder_ = link;
        is_link_ = true;
    }
}

Preload::~Preload() {
    if (is_link_) {
        std::error_code ignored;
        fs::remove(folder_, ignored);
    }
}

std::string Preload::list() const {
    std::string ours = folder_ / library_name;
    const char* others = std::getenv("LD_PRELOAD");
    if (others == nullptr || *others == 0) {
        return ours;
    }
    // AddressSanitizer stops a program unless its runtime comes first.
    const std::string_view list = others;
    const std::string_view first = list.substr(0, list.find_first_of(" :"));
    if (first.find("asan") != std::string_view::npos) {
        return std::string(first) + ":" + ours + std::string(list.substr(first.size()));
    }
    return ours + ":" + others;
}

}  // namespace mpitap
