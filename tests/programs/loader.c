// Uses the dynamic loader around its MPI calls.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpitap.h>

#include "expect.h"

static void fail_to_load(void) { VERIFY(dlopen("libabsent.so", RTLD_NOW) == NULL); }

static int names_absent_library(const char* message) {
    return message && strncmp(message, "libabsent.so: cannot open", 25) == 0;
}

/// Each call is the first of its kind.
static void pending_error(void) {
    fail_to_load();
    EXPECT(MPI_Barrier(WORLD), "comm=0");
    MPI_Wtick();
    mpitap_resume();
    VERIFY(names_absent_library(dlerror()));
    VERIFY(dlerror() == NULL);
}

static void held_error(void) {
    fail_to_load();
    const char* const message = dlerror();
    EXPECT(MPI_Barrier(WORLD), "comm=0");
    MPI_Wtick();
    mpitap_resume();
    VERIFY(names_absent_library(message));
    VERIFY(dlerror() == NULL);
}

static void deep_binding(void) {
    void (*const solve)(MPI_Comm) = dlsym(dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND), "solve");
    solve(WORLD);
}

static void second_mpi(void) { VERIFY(dlopen(arguments[0], RTLD_NOW) != NULL); }

MAIN_WITH_EXPECTATIONS(SCENARIO(pending_error), SCENARIO(held_error), SCENARIO(deep_binding),
                       SCENARIO(second_mpi))
