// Messages both ways between two ranks, and barriers.
#include "scenario.h"

static void swap(void) {
    for (int step = 0; step < 200; ++step) {
        int value = rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD,
                             MPI_STATUS_IGNORE);
        if (step % 50 == 0) {
            MPI_Barrier(WORLD);
        }
    }
}

MAIN_WITH_SCENARIOS(SCENARIO(swap))
