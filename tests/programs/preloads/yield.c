// MPICH spins while it waits, so with more ranks than cores each message would cost a time slice.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void* worker) {
    static unsigned (*_Atomic real)(void*);
    if (!real) {
        // Not RTLD_NEXT: Python loads MPI outside the global scope.
        real = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    }
    const unsigned progress = real(worker);
    if (progress == 0) {
        sched_yield();
    }
    return progress;
}
