#include "interpose/front/loaded_recorder.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/front/error_state.hpp"

namespace mpitap::front {
namespace {

constexpr RecorderInterface no_recorder{
    [](Call, void*) -> void* { return nullptr; },
    [](Annotation, std::string_view, double, const void*) -> const char* { return nullptr; }, [] {},
    [](const void*) {}};

std::atomic<const RecorderInterface*> loaded;

const RecorderInterface* open_recorder() {
    const SavedErrorState saved;
    Dl_info unused;
    link_map* front = nullptr;
    dladdr1(&loaded, &unused, reinterpret_cast<void**>(&front), RTLD_DL_LINKMAP);
    // The origin was made absolute at start-up, before any chdir; we may be a symbolic link.
    std::array<char, PATH_MAX + NAME_MAX + 2> origin{};
    decltype(origin) path;
    dlinfo(front, RTLD_DI_ORIGIN, origin.data());
    std::snprintf(path.data(), path.size(), "%.*s/%s", PATH_MAX, origin.data(),
                  basename(front->l_name));
    if (realpath(path.data(), origin.data()) != nullptr) {
        *std::strrchr(origin.data(), '/') = '\0';
    }
    std::snprintf(path.data(), path.size(), "%.*s/%s", PATH_MAX, origin.data(),
                  MPITAP_RECORDER_FILE);
    void* library = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
    void* found = library != nullptr ? dlsym(library, "mpitap_recorder") : nullptr;
    if (found == nullptr) {
        std::fprintf(stderr, "mpitap: %s; this process runs untraced\n", dlerror());
        return &no_recorder;
    }
    return static_cast<const RecorderInterface*>(found);
}

}  // namespace

const RecorderInterface& load_recorder() {
    const RecorderInterface* recorder = loaded;
    if (recorder == nullptr) [[unlikely]] {
        loaded = recorder = open_recorder();  // threads may race, and all get the same library
    }
    return *recorder;
}

const RecorderInterface* loaded_recorder() { return loaded; }

}  // namespace mpitap::front
