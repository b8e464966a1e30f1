// Has no MPI of its own, and gets one with the plug-in that it is given.
#define _GNU_SOURCE
#include <dlfcn.h>

int main(int argc, char** argv) {
    (void)argc;
    void (*const run_alone)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND), "run_alone");
    run_alone();
}
