// Regions whose trees differ between ranks, and whose counts tie.
//
//   phases [STEPS [bad]]
#include <mpi.h>
#include <mpitap.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_US = 20000, NAMES = 1000000 };

static void step(int rank, int size, int number) {
    int in = 0;
    mpitap_region_begin("step");
    mpitap_region_begin("kernel");
    mpitap_parameter("n", number);
    mpitap_count("flops", rank == 0 ? 10 : 30);
    if (size > 1) {
        usleep(NAP_US / 20);
    }
    mpitap_region_end("kernel");
    mpitap_region_begin("halo");
    MPI_Sendrecv(&number, 1, MPI_INT, (rank + 1) % size, 0, &in, 1, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    mpitap_region_end("halo");
    if (rank == 1 && number % 3 == 0) {
        mpitap_region_begin("output, \"slow\"");
        usleep(NAP_US);
        mpitap_region_end("output, \"slow\"");
    }
    mpitap_region_end("step");
}

static void misuse(void) {
    mpitap_region_end("never begun");
    for (int time = 0; time < 3; ++time) {
        mpitap_region_begin("typo");
        mpitap_region_end("tpyo");
    }
    mpitap_region_begin(NULL);
    mpitap_region_end(NULL);
    mpitap_region_begin("many");
    for (int number = 0; number < NAMES; ++number) {
        char reused[16];
        snprintf(reused, sizeof reused, "%d", number);
        mpitap_region_begin(reused);
        mpitap_region_end(reused);
    }
    mpitap_region_end("many");
}

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    const int steps = argc > 1 ? atoi(argv[1]) : 6;
    mpitap_region_begin("start");
    MPI_Init(&argc, &argv);
    mpitap_region_end("start");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int number = 0; number < steps; ++number) {
        step(rank, size, number);
        if (argc > 2 && number == 2) {
            misuse();
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    mpitap_pause();
    usleep(NAP_US);
    mpitap_resume();
    MPI_Finalize();
    return 0;
}
