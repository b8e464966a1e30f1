// What a task-aware layer over MPI does: a blocking receive lets other fibres run.
#include <mpi.h>

void yield(void);

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
    MPI_Request request;
    PMPI_Irecv(buffer, count, type, source, tag, comm, &request);
    for (int done = 0; PMPI_Test(&request, &done, status) == MPI_SUCCESS && !done;) {
        yield();
    }
    return MPI_SUCCESS;
}
