// Call sites: who made a call, from its return address.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "core/model/definitions.hpp"
#include "interpose/handles/handle_table.hpp"

namespace mpitap::recorder {

using buffer::Lock;

enum class Origin : std::uint8_t {
    program,
    program_with_callers,  // its site depends on the stack
    python,                // mpi4py or ctypes, on behalf of a script
    fortran_layer,
    tool,  // another PMPI tool
    mpi,
    mpi_callback,  // where MPI calls through a pointer: a callback that ends in a call returns here
};

/// Whether a call from there is the program's own, whatever else is going on.
inline bool is_application(Origin origin) {
    return origin == Origin::program || origin == Origin::program_with_callers ||
           origin == Origin::python;
}

struct Caller {
    std::uint32_t site = no_site;  // known at once only for Origin::program
    Origin origin = Origin::program;
};

/// One thread's share.
struct SiteCache {
    struct Recent {
        const void* address = nullptr;
        std::uint32_t site = no_site;
    };

    MPITAP_HOT Recent& recent_at(const void* address) {
        return recent[handles::slot_of<9>(handles::handle_of(address))];
    }

    std::array<Recent, 1U << 9> recent{};        // of Origin::program
    handles::HandleMap<Caller> callers{};        // by return address
    handles::HandleMap<std::uint32_t> stacks{};  // by a hash of return addresses
    std::uint64_t unloads = 0;
};

class Sites {
public:
    explicit Sites(int frames);

    Caller caller_at(const void* address, SiteCache& cache) {
        SiteCache::Recent& recent = cache.recent_at(address);
        if (recent.address == address) {
            return {recent.site};
        }
        const auto found = cache.callers.find(handles::handle_of(address));
        const Caller caller =
            found != cache.callers.end() ? found->second : classify(address, cache);
        if (caller.site != no_site) {
            recent = {address, caller.site};
        }
        return caller;
    }

    /// For a call that is to be recorded, whatever its origin.
    std::uint32_t site_of(const void* address, Caller caller, SiteCache& cache);

    /// A definition that one of our entry points hides.
    void add_next(const void* function);
    void set_mpi_library(const void* function);

    /// Returns its id, which is new only if the site is.
    std::uint32_t define(SiteDefinition site);

private:
    Caller classify(const void* address, SiteCache& cache);
    std::uint32_t define_frame(const void* address, std::uint32_t caller);

    int frames_;
    int (*backtrace_)(void** frames, int most) = nullptr;
    std::set<std::uintptr_t> next_functions_;
    std::uintptr_t mpi_function_ = 0;
    std::map<std::pair<std::string, std::string>, std::uint32_t> modules_;
    std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t, std::string, std::uint32_t>,
             std::uint32_t>
        sites_;
};

}  // namespace mpitap::recorder
