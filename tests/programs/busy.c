// Calls as fast as it can, in rounds: Irecv, some failing Tests, Isend, Waitall. The round is in
// the tag, so a lost or repeated event shows.
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "cues.h"
#include "scenario.h"

enum { TAGS = 30000, POLLS = 3 };

/// Rises before and after each call, so it is odd inside one.
static volatile int64_t* steps;

#define COUNTED(call) (++*steps, (void)(call), ++*steps)

static long sum;

static void do_rounds(long first, long last) {
    for (long round = first; round < last; ++round) {
        const int tag = (int)(round % TAGS);
        MPI_Request requests[2];
        long arrived = 0;
        int done = 0;
        COUNTED(MPI_Irecv(&arrived, 1, MPI_LONG, rank, tag, WORLD, &requests[0]));
        for (int poll = 0; poll < POLLS; ++poll) {
            COUNTED(MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE));
        }
        COUNTED(MPI_Isend(&round, 1, MPI_LONG, rank, tag, WORLD, &requests[1]));
        COUNTED(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        sum += arrived;
    }
}

/// Keeps its count in the file steps-RANK, which outlives it.
static void until_killed(void) {
    char name[32];
    snprintf(name, sizeof name, "steps-%d", rank);
    const int file = open(name, O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof *steps) != 0) {
        exit(1);
    }
    steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MPI_Barrier(WORLD);
    say_ready(rank);
    do_rounds(0, INT64_MAX);
}

/// rounds N: stops half-way until the file "go" exists.
static void rounds(void) {
    static int64_t unshared;
    const long count = atol(arguments[0]);
    steps = &unshared;
    MPI_Barrier(WORLD);
    do_rounds(0, count / 2);
    say_ready(rank);
    await_file("go");
    do_rounds(count / 2, count);
    printf("rank %d has the sum %ld\n", rank, sum);
}

MAIN_WITH_SCENARIOS(SCENARIO(until_killed), SCENARIO(rounds))
