// Preloading wins only lookups in the global scope. A plug-in loaded with RTLD_DEEPBIND, and dlsym
// on a handle, find the MPI library first. So that library's own symbols are redirected to a second
// set of entry points, which lead to its functions and to no other tool's.
#pragma once

#include <cstddef>

namespace mpitap::front {

/// Redirects the MPI libraries that are loaded and not yet redirected.
void redirect_mpi_libraries();

/// The library's own function for that redirected symbol.
void* original_of_symbol(std::size_t symbol);

}  // namespace mpitap::front
