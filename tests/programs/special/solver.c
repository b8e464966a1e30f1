// A plug-in that calls MPI.
#include <mpi.h>
#include <stddef.h>

void solve(MPI_Comm comm) {
    for (int i = 0; i < 100; ++i) {
        MPI_Barrier(comm);
    }
}

void run_alone(void) {
    MPI_Init(NULL, NULL);
    solve(MPI_COMM_WORLD);
    MPI_Finalize();
}
