// Built with AddressSanitizer. Given an argument, it writes past the end of an allocation.
#include <mpi.h>
#include <stdlib.h>

#ifdef OWN_DEFAULTS
const char* __asan_default_options(void) { return "detect_leaks=0"; }
#endif

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    char* byte = malloc(1);
    byte[argc - 1] = 0;
    free(byte);
    return 0;
}
