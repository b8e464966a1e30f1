#include "merge/workers/launched.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "core/support/error.hpp"
#include "core/support/file.hpp"

namespace mpitap::workers {
namespace {

struct Launcher {
    const char* size_variable;
    const char* mpi;
};

constexpr std::array<Launcher, 2> launchers{
    {{"OMPI_COMM_WORLD_SIZE", "openmpi"}, {"PMI_SIZE", "mpich"}}};

std::unique_ptr<Workers> load_workers(const char* mpi) {
    const std::string path =
        std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
        "mpitap" / fmt::format("merge-{}.so", mpi);
    // Open MPI's plug-ins need its symbols to be global.
    void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* const join = module != nullptr ? dlsym(module, "mpitap_join_workers") : nullptr;
    if (join == nullptr) {
        throw Error(ErrorKind::system,
                    fmt::format("cannot share the work among this launcher's ranks: {}; run "
                                "mpitap without a launcher, or add --alone",
                                dlerror()));
    }
    return std::unique_ptr<Workers>(reinterpret_cast<decltype(&mpitap_join_workers)>(join)());
}

}  // namespace

const char* launching_mpi() {
    for (const Launcher& launcher : launchers) {
        const char* const size = std::getenv(launcher.size_variable);
        if (size != nullptr && std::strtol(size, nullptr, 10) > 1) {
            return launcher.mpi;
        }
    }
    return nullptr;
}

std::unique_ptr<Workers> join_launched_workers() {
    const char* const mpi = launching_mpi();
    if (mpi == nullptr) {
        return std::make_unique<Workers>();
    }
    std::unique_ptr<Workers> workers = load_workers(mpi);
    if (workers->size() == 1) {
        throw Error(ErrorKind::system,
                    "this launcher does not go with the MPI that mpitap was built with; "
                    "use that MPI's mpiexec, or none");
    }
    return workers;
}

}  // namespace mpitap::workers
