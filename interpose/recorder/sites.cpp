#include "interpose/recorder/sites.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>

#include "interpose/front/error_state.hpp"
#include "interpose/recorder/modules.hpp"
#include "interpose/recorder/python_sites.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::recorder {
namespace {

bool is_named(const LoadedModule& module, std::initializer_list<std::string_view> prefixes) {
    const std::string_view file = std::string_view(module.name).substr(module.name.rfind('/') + 1);
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return file.starts_with(prefix); });
}

/// Whether the instruction before a return address names its target, as MPI's own calls do.
bool follows_direct_call(const void* address) {
#if defined(__x86_64__)
    const auto* code = static_cast<const unsigned char*>(address);
    const bool through_offset_table = code[-6] == 0xff && code[-5] == 0x15;
    // A nearby target tells the opcode from the same byte inside another instruction.
    const bool relative = code[-5] == 0xe8 && (code[-1] <= 0x07 || code[-1] >= 0xf8);
    return relative || through_offset_table;
#else
    constexpr std::uint32_t branch_and_link = 0x25;
    return static_cast<const std::uint32_t*>(address)[-1] >> 26U == branch_and_link;
#endif
}

}  // namespace

Sites::Sites(int frames) : frames_(frames) {
    if (frames > 1) {
        const front::SavedErrorState saved;
        // Loaded only on demand, and privately: it would displace the program's own unwinder.
        void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
        backtrace_ = reinterpret_cast<decltype(backtrace_)>(
            library != nullptr ? dlsym(library, "unw_backtrace") : nullptr);
    }
}

void Sites::add_next(const void* function) {
    const Lock lock;
    next_functions_.insert(handles::handle_of(function));
}

void Sites::set_mpi_library(const void* function) {
    const Lock lock;
    mpi_function_ = handles::handle_of(function);
}

Caller Sites::classify(const void* address, SiteCache& cache) {
    const Lock lock;
    const LoadedModule module = module_at(handles::handle_of(address)).value_or(LoadedModule{});
    const auto next = next_functions_.lower_bound(module.begin);
    Caller caller;
    if (module.holds(handles::handle_of(&module_at))) {
        caller.origin = Origin::mpi;  // what one of our wrappers called has jumped here
    } else if (is_named(module, {"libmpifort", "libmpichfort", "libfmpich", "libmpi_mpifh",
                                 "libmpi_usempi"})) {
        caller.origin = Origin::fortran_layer;
    } else if (module.holds(mpi_function_) ||
               is_named(module, {"mca_", "libmca_", "libopen-pal", "libopen-rte"})) {
        caller.origin = follows_direct_call(address) ? Origin::mpi : Origin::mpi_callback;
    } else if (next != next_functions_.end() && module.holds(*next)) {
        caller.origin = Origin::tool;
    } else if (module.name.find("/mpi4py/") != std::string::npos ||
               is_named(module, {"libffi", "_ctypes"})) {
        caller.origin = Origin::python;
    } else if (backtrace_ != nullptr) {
        caller.origin = Origin::program_with_callers;
    } else {
        caller.site = define_frame(address, no_site);
    }
    if (frames_ > 1 && backtrace_ == nullptr) {
        Recorder::instance().writer().report("callers",
                                             "MPITAP_CALLERS needs libunwind.so.8, which is not "
                                             "installed; only each call's own site is recorded");
    }
    return cache.callers[handles::handle_of(address)] = caller;
}

std::uint32_t Sites::site_of(const void* address, Caller caller, SiteCache& cache) {
    if (caller.site != no_site) {
        return caller.site;
    }
    if (caller.origin == Origin::python) {
        if (const std::uint32_t site = python_site(*this, frames_); site != no_site) {
            return site;
        }
    }
    constexpr int frames_below_caller = 12;  // ours, and a Fortran layer's
    std::array<void*, 64> stack;
    stack[0] = const_cast<void*>(address);
    std::span<void*> frames(stack.data(), 1);
    if (backtrace_ != nullptr) {
        const int saved_errno = errno;
        auto* const end = stack.begin() + 1 + backtrace_(&stack[1], frames_ + frames_below_caller);
        errno = saved_errno;
        if (auto* const first = std::find(stack.begin() + 1, end, address); first != end) {
            frames = {first, std::min(end, first + frames_)};
        }
    }
    std::uint32_t& site = cache.stacks[hash_bytes(
        {reinterpret_cast<const char*>(frames.data()), frames.size_bytes()})];
    if (site == no_site) {
        std::for_each(frames.rbegin(), frames.rend(),
                      [&](const void* frame) { site = define_frame(frame, site); });
    }
    return site;
}

std::uint32_t Sites::define_frame(const void* address, std::uint32_t caller) {
    const Lock lock;
    SiteDefinition site{.address = handles::handle_of(address), .caller = caller};
    if (const std::optional<LoadedModule> loaded = module_at(site.address)) {
        const auto [known, is_new] =
            modules_.try_emplace({loaded->name, loaded->build_id}, modules_.size() + 1);
        if (is_new) {
            Definitions added;
            added.modules = {loaded->definition()};
            added.modules[0].id = known->second;
            Recorder::instance().writer().define(std::move(added));
        }
        site.module = known->second;
        site.address -= loaded->bias;
    }
    return define(std::move(site));
}

std::uint32_t Sites::define(SiteDefinition site) {
    const Lock lock;
    const auto [known, is_new] = sites_.try_emplace(
        {site.module, site.address, site.caller, site.file, site.line}, sites_.size() + 1);
    if (is_new) {
        site.id = known->second;
        Definitions added;
        added.sites.push_back(std::move(site));
        Recorder::instance().writer().define(std::move(added));
    }
    return known->second;
}

}  // namespace mpitap::recorder
