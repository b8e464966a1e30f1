// Which MPI the process holds, and the back end for it.
#pragma once

#include <string>

#include "core/model/catalogue.hpp"

namespace mpitap::backend {

/// Gives the wrapper for a call, or null if the family's header lacks it.
using Wrappers = void* (*)(Call call);

// Each makes its back end ready. Those that the build left out are null.
namespace mpich {
[[gnu::weak]] Wrappers bind();
}
namespace openmpi {
[[gnu::weak]] Wrappers bind();
}
namespace standard_abi {
[[gnu::weak]] Wrappers bind();
}

/// A function of the MPI library itself, or null.
void* find_function(const char* name);
/// A variable of it, or the executable's copy of that variable.
void* find_variable(const char* name);
/// The first line of what MPI_Get_library_version says.
const std::string& library_version();

}  // namespace mpitap::backend
