// Jobs that hang or die in known ways, and one that is merely busy.
#include "cues.h"
#include "scenario.h"

static int value;
static char large[1 << 22];

static void ring(void) {
    const int next = (rank + 1) % size;
    MPI_Recv(&value, 1, MPI_INT, next, 0, WORLD, MPI_STATUS_IGNORE);  // all receive first
    MPI_Send(&value, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD);
}

static void head_to_head(void) {
    MPI_Send(large, sizeof large, MPI_CHAR, 1 - rank, 0, WORLD);  // too large to buffer
    MPI_Recv(large, sizeof large, MPI_CHAR, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void wrong_tag(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 7, WORLD);  // tag 7
    } else if (rank == 1) {
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &request);  // tag 8
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

static void wrong_order(void) {
    if (rank == 0) {
        MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
    } else {
        MPI_Barrier(WORLD);
    }
}

static void missed_fence(void) {
    MPI_Win window;
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) {
        MPI_Win_fence(0, window);
    }
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

// Rank 0 computes until the file "go" appears. Rank 1 polls for it, and the others wait.
static void slow(void) {
    if (rank == 0) {
        await_file("go");
        MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    } else if (rank == 1) {
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
        for (int done = 0; !done; usleep(100)) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);  // polls
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
}

// Both send first, which works only because MPI buffers small messages.
static void healthy(void) {
    for (int stops = 0; !stops; usleep(200)) {
        MPI_Send(large, 2000, MPI_CHAR, 1 - rank, 0, WORLD);
        MPI_Recv(large, 2000, MPI_CHAR, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        stops = access("go", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_MAX, WORLD);
    }
}

// Rank 1 ends as the argument says once the file "go" appears, while rank 0 waits for it.
static void dies(void) {
    if (rank == 0) {
        MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    await_file("go");
    if (strcmp(arguments[0], "abort") == 0) {
        MPI_Abort(WORLD, 42);
    } else if (strcmp(arguments[0], "bad_rank") == 0) {
        MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);  // no such rank
    } else if (strcmp(arguments[0], "exit") == 0) {
        exit(3);
    }
    _exit(4);
}

MAIN_WITH_SCENARIOS(SCENARIO(ring), SCENARIO(head_to_head), SCENARIO(wrong_tag),
                    SCENARIO(wrong_order), SCENARIO(missed_fence), SCENARIO(slow),
                    SCENARIO(healthy), SCENARIO(dies))
