// Says in the trace where the program may reach MPI without passing through the tracer.
#pragma once

namespace mpitap::backend {

/// Functions that the loaded objects refer to, that communicate, and that calls.def lacks.
void note_unknown_functions();

/// An MPI library that could not be redirected.
void note_bypass();

}  // namespace mpitap::backend
