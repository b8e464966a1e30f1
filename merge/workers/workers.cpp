#include "merge/workers/workers.hpp"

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

class Alone : public Workers {
public:
    [[nodiscard]] std::size_t size() const override { return 1; }
    [[nodiscard]] std::size_t worker() const override { return 0; }
    void broadcast(std::string& /*bytes*/) override {}
    std::vector<std::string> share(std::string bytes) override { return {std::move(bytes)}; }
    void open(const std::string& path) override { file_ = File(path, O_WRONLY); }
    void write(std::uint64_t offset, std::string_view bytes) override {
        file_.write(offset, bytes);
    }
    void close() override {
        // A network file system may report a full disk only now.
        const int descriptor = file_.descriptor();
        file_.abandon();
        if (::close(descriptor) != 0) {
            throw system_error("cannot write " + file_.path());
        }
    }
    void give_up() override {}

private:
    File file_;
};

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
                    fmt::format("cannot share the merge among this launcher's ranks: {}; run "
                                "'mpitap merge' without a launcher",
                                dlerror()));
    }
    return std::unique_ptr<Workers>(reinterpret_cast<decltype(&mpitap_join_workers)>(join)());
}

}  // namespace

std::unique_ptr<Workers> work_alone() { return std::make_unique<Alone>(); }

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
        return work_alone();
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
