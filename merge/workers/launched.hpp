// The ranks of an MPI job as workers.
#pragma once

#include <memory>

#include "core/support/workers.hpp"

namespace mpitap::workers {

/// Null unless a launcher started this process as one of several.
const char* launching_mpi();

/// The ranks that a launcher started, if it started several; else this process alone. Only then
/// is any MPI loaded.
std::unique_ptr<Workers> join_launched_workers();

}  // namespace mpitap::workers

/// The entry point of the module for each MPI.
extern "C" mpitap::Workers* mpitap_join_workers();
