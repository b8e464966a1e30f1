// Performance faults, each with a healthy twin: planted SCENARIO faulty|healthy.
//
// The program times its own calls, and its last rank prints how long it waited for the rank before
// it and how long it was in the call that waits.
#include <stdint.h>
#include <time.h>

#include "scenario.h"

enum { steps = 5, work_ms = 10, delay_ms = 30, large = 32 << 20 };

static char* buffer;
static char* gathered;
static int step;
static int64_t entered[steps], left[steps];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/// Sleeps, so that ranks do not compete for a core.
static void work(int milliseconds) {
    const struct timespec time = {0, milliseconds * 1000000L};
    nanosleep(&time, NULL);
}

static int is_faulty(void) { return strcmp(arguments[0], "faulty") == 0; }
static void uneven_work(void) { work(work_ms + (rank == 0 && is_faulty() ? delay_ms : 0)); }

#define TIMED(call)            \
    do {                       \
        entered[step] = now(); \
        call;                  \
        left[step] = now();    \
    } while (0)

static void report(void) {
    int64_t partner[steps];
    if (rank == size - 2) {
        MPI_Send(entered, steps, MPI_INT64_T, size - 1, 1, WORLD);
    } else if (rank == size - 1) {
        MPI_Recv(partner, steps, MPI_INT64_T, size - 2, 1, WORLD, MPI_STATUS_IGNORE);
        int64_t waited = 0;
        int64_t inside = 0;
        for (int i = 0; i < steps; ++i) {
            const int64_t until = partner[i] < left[i] ? partner[i] : left[i];
            waited += until > entered[i] ? until - entered[i] : 0;
            inside += left[i] - entered[i];
        }
        printf("%lld %lld\n", (long long)waited, (long long)inside);
    }
}

static void late_sender(void) {
    uneven_work();
    if (rank == 0) {
        TIMED(MPI_Send(buffer, 8, MPI_CHAR, 1, 0, WORLD));  // the late send
    } else {
        TIMED(MPI_Recv(buffer, 8, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE));  // the early receive
    }
}

static void late_receiver(void) {
    uneven_work();
    if (rank == 0) {
        TIMED(MPI_Recv(buffer, 8, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE));  // the late receive
    } else {
        TIMED(MPI_Ssend(buffer, 8, MPI_CHAR, 0, 0, WORLD));  // the early send
    }
}

static void allreduce(void) {
    uneven_work();
    TIMED(MPI_Allreduce(buffer, gathered, 1, MPI_INT, MPI_MAX, WORLD));  // the allreduce
}

/// Rank 1 works between its posting and its wait; rank 0 is timed at its posting.
#define COLLECTIVE(posting)                         \
    MPI_Request request;                            \
    if (rank == 0) {                                \
        work(is_faulty() ? work_ms + delay_ms : 0); \
    }                                               \
    TIMED(posting);                                 \
    finish_collective(&request)

static void finish_collective(MPI_Request* request) {
    if (rank == 0) {
        MPI_Wait(request, MPI_STATUS_IGNORE);
        work(is_faulty() ? 0 : work_ms);
    } else {
        work(work_ms);
        TIMED(MPI_Wait(request, MPI_STATUS_IGNORE));  // the collective's wait
    }
}

static void ibcast(void) { COLLECTIVE(MPI_Ibcast(buffer, 1, MPI_INT, 0, WORLD, &request)); }

static void iscatter(void) {
    COLLECTIVE(MPI_Iscatter(gathered, 1, MPI_INT, buffer, 1, MPI_INT, 0, WORLD, &request));
}

static void igather(void) {
    COLLECTIVE(MPI_Igather(buffer, 1, MPI_INT, gathered, 1, MPI_INT, 1, WORLD, &request));
}

static void ireduce(void) {
    COLLECTIVE(MPI_Ireduce(buffer, gathered, 1, MPI_INT, MPI_MAX, 1, WORLD, &request));
}

static void transfer(int bytes, int work_between) {
    MPI_Request request;
    MPI_Request ready;
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_CHAR, 1, 2, WORLD, MPI_STATUS_IGNORE);
        TIMED(MPI_Isend(buffer, bytes, MPI_CHAR, 1, 0, WORLD, &request));
    } else {
        MPI_Irecv(buffer, bytes, MPI_CHAR, 0, 0, WORLD, &request);  // the posting
        MPI_Isend(NULL, 0, MPI_CHAR, 0, 2, WORLD, &ready);
        MPI_Request_free(&ready);
    }
    if (work_between) {
        work(delay_ms);
    }
    if (rank == 0) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        TIMED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    if (!work_between) {
        work(delay_ms);
    }
}

// With no asynchronous progress, only a message that leaves with its posting can be hidden.
static void no_window(void) { transfer(is_faulty() ? large : 64, !is_faulty()); }
static void no_progress(void) { transfer(is_faulty() ? large : 64, 1); }

/// Healthy ranks send on before they work; faulty ones wait for the rank before them first.
static void chain(void) {
    const int before = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int after = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    int64_t sent = 0;
    if (!is_faulty()) {
        sent = now();
        MPI_Send(buffer, 8, MPI_CHAR, after, 0, WORLD);
    }
    uneven_work();
    TIMED(MPI_Recv(buffer, 8, MPI_CHAR, before, 0, WORLD, MPI_STATUS_IGNORE));  // the link
    if (is_faulty()) {
        sent = now();
        MPI_Send(buffer, 8, MPI_CHAR, after, 0, WORLD);
    }
    entered[step] = after == MPI_PROC_NULL ? entered[step] : sent;
}

int main(int argc, char** argv) {
    buffer = memset(malloc(large), 1, large);
    gathered = calloc(64, sizeof(int));
    MPI_Init(&argc, &argv);
    note_rank();
    MPI_Barrier(WORLD);
    for (step = 0; step < steps; ++step) {
        CHOOSE_SCENARIO(argv, SCENARIO(late_sender), SCENARIO(late_receiver), SCENARIO(allreduce),
                        SCENARIO(ibcast), SCENARIO(iscatter), SCENARIO(igather), SCENARIO(ireduce),
                        SCENARIO(no_window), SCENARIO(no_progress), SCENARIO(chain));
    }
    report();
    MPI_Finalize();
    return 0;
}
