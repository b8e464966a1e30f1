// Loads a plug-in once the tracer has written its file. It is also built linked to the plug-in.
#include <dlfcn.h>

#include "../expect.h"

static void load(void) {
    for (int i = 0; i < 9000; ++i) {
        EXPECT(MPI_Barrier(MPI_COMM_SELF), "comm=@self");
    }
    void* const plugin = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
    VERIFY(plugin != NULL);
    int (*const newer_libraries)(void) = dlsym(plugin, "newer_libraries");
    VERIFY(newer_libraries() == 2);
}

MAIN_WITH_EXPECTATIONS(SCENARIO(load))
