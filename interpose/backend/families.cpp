#include "interpose/backend/families.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "interpose/backend/absent_functions.hpp"
#include "interpose/front/error_state.hpp"
#include "interpose/recorder/abandoned_calls.hpp"
#include "interpose/recorder/annotations.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::backend {

using recorder::Recorder;
namespace {

/// The library that defines PMPI_Init, or null.
void* mpi_library() {
    static void* const library = [] {
        Dl_info found{};
        void* init = mpitap_find_next("PMPI_Init");
        Recorder::instance().sites().set_mpi_library(init);
        return dladdr(init, &found) != 0 ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                         : nullptr;
    }();
    return library;
}

int standard_abi_version() {
    int major = -1;
    int minor = -1;
    if (void* ask = find_function("PMPI_Abi_get_version")) {
        reinterpret_cast<int (*)(int*, int*)>(ask)(&major, &minor);
    }
    return major;
}

/// A wrapper for the wrong family would crash, so only a positive mark counts.
Wrappers choose_back_end() {
    const auto bind_if_built = [](Wrappers (*bind)()) {
        return bind != nullptr ? bind() : nullptr;
    };
    if (const int version = standard_abi_version(); version > 0) {
        return version == 1 ? bind_if_built(standard_abi::bind) : nullptr;
    }
    if (find_function("ompi_mpi_comm_world") != nullptr) {
        const auto is_release = [](const char* start) {
            return library_version().starts_with(start);
        };
        const bool shares_our_abi =
            is_release("Open MPI v3") || is_release("Open MPI v4") || is_release("Open MPI v5");
        return shares_our_abi ? bind_if_built(openmpi::bind) : nullptr;
    }
    // MPI_DUP_FN of every library with MPICH's binary interface.
    if (find_function("MPIR_Dup_fn") != nullptr && !library_version().empty()) {
        return bind_if_built(mpich::bind);
    }
    return nullptr;
}

bool is_wanted(const CallInfo& call) {
    if (call.is_lifecycle() || call.kind == Kind::control) {
        return true;
    }
    // A local call that has roles tells us about a handle.
    return Recorder::instance().wants_calls() &&
           (call.kind != Kind::local || call.role_mask != 0 ||
            Recorder::instance().settings().level == Level::all);
}

void* wrapper_for(Call call, void* next) {
    void* wrapper = nullptr;
    recorder::shielded([&] {
        static const Wrappers wrappers = [] {
            if (mpi_library() != nullptr) {
                withdraw_absent_functions();
            }
            return choose_back_end();
        }();
        if (wrappers == nullptr && info(call).kind == Kind::init) {
            const std::string name =
                library_version().empty() ? "" : " (" + library_version() + ")";
            Recorder::instance().warn("family", "this build has no back end for the program's MPI" +
                                                    name + "; the job runs untraced");
        } else if (wrappers != nullptr && is_wanted(info(call)) &&
                   (wrapper = wrappers(call)) == nullptr) {
            Recorder::instance().note_trouble(
                "calls of " + std::string(info(call).name) +
                " are not recorded, because mpitap was built with an mpi.h that lacks it");
        }
        Recorder::instance().sites().add_next(next);
    });
    return wrapper;
}

}  // namespace

void* find_function(const char* name) {
    const front::SavedErrorState saved;
    return mpi_library() != nullptr ? front::without_redirection(dlsym(mpi_library(), name))
                                    : nullptr;
}

void* find_variable(const char* name) {
    const front::SavedErrorState saved;
    void* global = dlsym(RTLD_DEFAULT, name);
    return global != nullptr ? global : find_function(name);
}

const std::string& library_version() {
    static const std::string& version = *new std::string([] {
        constexpr std::size_t longer_than_any = 1U << 16;
        std::string text(longer_than_any, '\0');
        int length = 0;
        if (void* ask = find_function("PMPI_Get_library_version")) {
            reinterpret_cast<int (*)(char*, int*)>(ask)(text.data(), &length);
        }
        text.resize(text.find_first_of(std::string_view("\n,\0", 3)));
        std::replace(text.begin(), text.end(), '\t', ' ');
        const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
        text.erase(std::unique(text.begin(), text.end(), both_spaces), text.end());
        return std::string(trimmed(text));
    }());
    return version;
}

}  // namespace mpitap::backend

extern "C" [[gnu::visibility("default")]] const mpitap::front::RecorderInterface mpitap_recorder{
    mpitap::backend::wrapper_for, mpitap::recorder::annotate,
    [] { mpitap::recorder::Recorder::instance().library_unloaded(); },
    mpitap::recorder::abandon_calls_below};
