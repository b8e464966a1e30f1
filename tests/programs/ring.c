// The smallest useful job: a token goes round the ranks once.
#include "scenario.h"

static void token(void) {
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, WORLD,
                         MPI_STATUS_IGNORE);
    printf("rank %d of %d received %d\n", rank, size, value);
}

MAIN_WITH_SCENARIOS(SCENARIO(token))
