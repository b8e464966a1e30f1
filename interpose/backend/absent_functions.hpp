#pragma once

namespace mpitap::backend {

/// The front exports every MPI function, but programs such as mpi4py test a weak symbol to learn
/// whether their MPI has one. This makes those that the MPI lacks undefined again: for later
/// lookups, and in the weak references that the loader has already bound to us.
void withdraw_absent_functions();

}  // namespace mpitap::backend
