// Calls a function of Open MPI that is in no standard.
#include <mpi.h>
// After mpi.h, which it needs.
#include <mpi-ext.h>

int main(int argc, char** argv) {
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPIX_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
    MPI_Finalize();
}
