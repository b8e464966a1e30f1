// The preloaded library. It also lands in launchers and shells, so it needs only libc and does
// nothing until it is called; then it loads the recorder, with the back ends, from beside itself.
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/front/contract.hpp"

namespace mpitap {
namespace {

constexpr std::size_t mpi_calls = call_count - first_mpi_call;

/// Not pointers, which every process would have to relocate as it starts.
struct Names {
    char c[40];
    char fortran[40];
};

constexpr Names names[] = {
#define MPITAP_CALL(name, fortran, kind, arguments) {#name, #fortran},
#include "core/model/calls.def"
#undef MPITAP_CALL
};

constexpr char fortran_suffixes[][16] = {"_", "_f08_", "_f08ts_", "_f08_large_", "_f08ts_large_"};
static_assert(MPITAP_DOOR_FORTRAN + std::size(fortran_suffixes) == MPITAP_DOORS);

using Path = std::array<char, PATH_MAX + NAME_MAX + 2>;

/// The program must not see what our lookups leave behind.
class Unnoticed {
public:
    Unnoticed() = default;
    Unnoticed(const Unnoticed&) = delete;
    Unnoticed& operator=(const Unnoticed&) = delete;
    ~Unnoticed() {
        dlerror();
        errno = errno_;
    }

private:
    int errno_ = errno;
};

link_map* object_holding(const void* address) {
    Dl_info unused;
    link_map* object = nullptr;
    dladdr1(address, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    return object;
}

int close_library(void* handle) {
    return reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"))(handle);
}

/// Names are fetched one at a time, because the loader must not be called from within its walk.
bool name_of_object(std::size_t position, Path& name) {
    struct Walk {
        std::size_t left;
        Path& name;
    } walk{position, name};
    const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        Walk& state = *static_cast<Walk*>(data);
        if (state.left-- != 0) {
            return 0;
        }
        std::snprintf(state.name.data(), state.name.size(), "%s", object->dlpi_name);
        return 1;
    };
    return dl_iterate_phdr(visit, &walk) != 0;
}

void* find_in_local_libraries(const char* symbol) {
    Path name;
    for (std::size_t position = 1; name_of_object(position, name); ++position) {
        void* library = dlopen(name.data(), RTLD_LAZY | RTLD_NOLOAD);
        if (library == nullptr) {
            continue;
        }
        void* address = dlsym(library, symbol);
        if (address != nullptr && object_holding(address) != object_holding(names)) {
            return address;  // it stays open, as our slots now point into it
        }
        close_library(library);
    }
    return nullptr;
}

const RecorderInterface* load_recorder() {
    // The origin was made absolute at start-up, before any chdir; we may be a symbolic link.
    link_map* front = object_holding(names);
    Path origin{};
    Path path;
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
    }
    return static_cast<const RecorderInterface*>(found);
}

constexpr RecorderInterface no_recorder{
    [](Call, void*) -> void* { return nullptr; },
    [](Annotation, std::string_view, double, const void*) -> const char* { return nullptr; },
    [] {}};

const RecorderInterface* loaded_recorder = nullptr;

/// Threads may race here; the loader gives them all the same library.
const RecorderInterface& recorder() {
    const RecorderInterface* loaded = __atomic_load_n(&loaded_recorder, __ATOMIC_ACQUIRE);
    if (loaded == nullptr) [[unlikely]] {
        const Unnoticed unnoticed;
        loaded = load_recorder();
        loaded = loaded != nullptr ? loaded : &no_recorder;
        __atomic_store_n(&loaded_recorder, loaded, __ATOMIC_RELEASE);
    }
    return *loaded;
}

// For a function that the program found in us before any MPI call could have it withdrawn.
int refuse() {
    constexpr int error_in_every_mpi = 16;
    return error_in_every_mpi;
}

int answer_no(int* flag) {
    *flag = 0;
    return 0;
}

const char* annotate(Annotation what, const char* name, double amount, const void* caller) {
    constexpr std::size_t longer_than_any_name = 1024;
    name = name != nullptr ? name : "(null)";
    return recorder().annotate(what, {name, strnlen(name, longer_than_any_name)}, amount, caller);
}

}  // namespace
}  // namespace mpitap

using mpitap::annotate;
using mpitap::Annotation;
using mpitap::Call;
using mpitap::Slot;

extern "C" {

__thread mpitap::ThreadNote mpitap_note;
Slot mpitap_slots[mpitap::mpi_calls * MPITAP_DOORS];

void* mpitap_find_next(const char* name) {
    const mpitap::Unnoticed unnoticed;
    void* address = dlsym(RTLD_NEXT, name);
    return address != nullptr ? address : mpitap::find_in_local_libraries(name);
}

/// Called by an entry point whose slot is empty. Returns the slot to go through.
const Slot* mpitap_resolve(Slot* slot) {
    const mpitap::Unnoticed unnoticed;
    const std::size_t number = static_cast<std::size_t>(slot - mpitap_slots) / MPITAP_DOORS;
    const std::size_t door = static_cast<std::size_t>(slot - mpitap_slots) % MPITAP_DOORS;
    const auto call = static_cast<Call>(mpitap::first_mpi_call + number);
    const bool is_fortran = door >= MPITAP_DOOR_FORTRAN;

    std::array<char, 80> symbol{};
    if (is_fortran) {
        std::snprintf(symbol.data(), symbol.size(), "mpi_%.40s%.16s", mpitap::names[number].fortran,
                      mpitap::fortran_suffixes[door - MPITAP_DOOR_FORTRAN]);
    } else {
        std::snprintf(symbol.data(), symbol.size(), "%sMPI_%.40s",
                      door == MPITAP_DOOR_PMPI ? "P" : "", mpitap::names[number].c);
    }
    void* next = mpitap_find_next(symbol.data());
    if (next == nullptr) {
        // The slot stays empty: an MPI may yet be loaded.
        static const Slot refusal{reinterpret_cast<void*>(&mpitap::refuse), nullptr, {}};
        static const Slot denial{reinterpret_cast<void*>(&mpitap::answer_no), nullptr, {}};
        return call == Call::Initialized || call == Call::Finalized ? &denial : &refusal;
    }
    void* wrapper = is_fortran ? nullptr : mpitap::recorder().wrapper_for(call, next);
    // Another thread may have filled the slot first, and be reading it.
    void* unset = nullptr;
    if (__atomic_compare_exchange_n(&slot->next, &unset, next, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        slot->call = call;
        __atomic_store_n(&slot->target, wrapper != nullptr ? wrapper : next, __ATOMIC_RELEASE);
    }
    return slot;
}

#pragma GCC visibility push(default)

/// Another library may now be loaded at the same addresses, with other call sites.
int dlclose(void* handle) {
    const int result = mpitap::close_library(handle);
    if (const auto* loaded = __atomic_load_n(&mpitap::loaded_recorder, __ATOMIC_ACQUIRE)) {
        loaded->library_unloaded();
    }
    return result;
}

void mpitap_region_begin(const char* name) {
    annotate(Annotation::region_begin, name, 0, __builtin_return_address(0));
}

void mpitap_scope_begin(const char* name, const char** lasting_name) {
    *lasting_name = annotate(Annotation::region_begin, name, 0, __builtin_return_address(0));
}

void mpitap_region_end(const char* name) {
    annotate(Annotation::region_end, name, 0, __builtin_return_address(0));
}

void mpitap_count(const char* name, double amount) {
    annotate(Annotation::counter, name, amount, __builtin_return_address(0));
}

void mpitap_parameter(const char* name, double value) {
    annotate(Annotation::parameter, name, value, __builtin_return_address(0));
}

void mpitap_pause() { annotate(Annotation::pause, "", 0, __builtin_return_address(0)); }

void mpitap_resume() { annotate(Annotation::resume, "", 0, __builtin_return_address(0)); }

void mpitap_fortran(Annotation what, const char* name, int length, double amount) {
    auto size = static_cast<std::size_t>(length);
    while (size > 0 && name[size - 1] == ' ') {
        --size;
    }
    mpitap::recorder().annotate(what, {name, size}, amount, __builtin_return_address(0));
}

#pragma GCC visibility pop

}  // extern "C"
