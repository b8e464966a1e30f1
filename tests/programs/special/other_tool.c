// A PMPI tool, to be preloaded after mpitap.
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    ++sends;
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

int MPI_Finalize(void) {
    int all = 0;
    PMPI_Allreduce(&sends, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("the other tool saw %d sends\n", all);
    return PMPI_Finalize();
}
