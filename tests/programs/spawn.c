// One rank starts two more, which are a job of their own, and hears from the first of them.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
    MPI_Comm family;
    int value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&family);
    if (family == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &family,
                       MPI_ERRCODES_IGNORE);
        MPI_Recv(&value, 1, MPI_INT, 0, 3, family, MPI_STATUS_IGNORE);
        printf("the children count %d\n", value);
    } else {
        const int one = 1;
        MPI_Reduce(&one, &value, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        if (value > 0) {
            MPI_Send(&value, 1, MPI_INT, 0, 3, family);
        }
    }
    MPI_Comm_disconnect(&family);
    MPI_Finalize();
}
