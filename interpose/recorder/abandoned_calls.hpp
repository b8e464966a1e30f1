// Calls that will never return, because the program has left them by an exception or a jump.
#pragma once

#include "interpose/recorder/thread.hpp"

namespace mpitap::recorder {

/// Ends the context's open call now, and frees the context.
[[gnu::cold]] void abandon_call(CallContext& context) noexcept;

/// Before a longjmp: abandons this thread's calls that lie below that stack pointer.
void abandon_calls_below(const void* target);

/// Once MPI has ended, a call that is open on this thread's stack was left by a jump that we did
/// not see, as with setcontext.
void end_calls_left_unseen();

}  // namespace mpitap::recorder
