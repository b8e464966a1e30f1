#include "merge/launch/preload.hpp"

#include "core/support/error.hpp"

namespace mpitap::launch {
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

std::string Preload::library() const { return folder_ / library_name; }

std::string preload_list(const std::string& ours, std::string_view others) {
    if (others.empty()) {
        return ours;
    }
    // A user who preloads AddressSanitizer's runtime means it to come first.
    const std::string_view first = others.substr(0, others.find_first_of(" :"));
    if (first.find("asan") != std::string_view::npos) {
        return std::string(first) + ":" + ours + std::string(others.substr(first.size()));
    }
    return ours + ":" + std::string(others);
}

void Preload::add_to(Invocation& invocation) const {
    invocation.variables["LD_PRELOAD"] = preload_list(library(), inherited_value("LD_PRELOAD"));
    // The library has this default too, but a program's own __asan_default_options hides it.
    const std::string options = inherited_value("ASAN_OPTIONS");
    invocation.variables["ASAN_OPTIONS"] =
        "verify_asan_link_order=0" + (options.empty() ? "" : ":" + options);
}

}  // namespace mpitap::launch
