// Regions, counters and pauses, from C. It links nothing but MPI.
#include <mpitap.h>
#include <pthread.h>
#include <signal.h>

#include "expect.h"

#define BEGIN(name) EXPECT(mpitap_region_begin(name), "name=%s", name)
#define END(name) EXPECT(mpitap_region_end(name), "name=%s", name)

static void init(void) {
    EXPECT(MPI_Init(NULL, NULL), "");
    note_ring();
}

static void finalize(void) {
    print_received();
    EXPECT(MPI_Finalize(), "");
}

static void recorded_barrier(void) { EXPECT(MPI_Barrier(WORLD), "comm=0"); }
static void hidden_barrier(void) { MPI_Barrier(WORLD); }

/// Rank r makes r + 1 steps, and only rank 1 has the region "output".
static void nested(void) {
    char reused[16];
    BEGIN("main");
    init();
    for (int step = 0; step <= rank; ++step) {
        strcpy(reused, "step");
        BEGIN(reused);
        EXPECT(mpitap_parameter("n", step), "name=n amount=%d", step);
        strcpy(reused, "kernel");
        BEGIN(reused);
        EXPECT(mpitap_count("flops", 2.5), "name=flops amount=2.5");
        END("kernel");
        END("step");
    }
    if (rank == 1) {
        BEGIN("output");
        END("output");
    }
    recorded_barrier();
    finalize();
    END("main");
}

static void* work_in_region(void* unused) {
    for (int i = 0; i < 100; ++i) {
        mpitap_region_begin("worker");
        mpitap_region_end("worker");
    }
    return unused;
}

/// The workers' regions are not inside that of the main thread.
static void threads(void) {
    pthread_t workers[4];
    init();
    mpitap_region_begin("main");
    for (int i = 0; i < 4; ++i) {
        pthread_create(&workers[i], NULL, work_in_region, NULL);
    }
    for (int i = 0; i < 4; ++i) {
        pthread_join(workers[i], NULL);
    }
    mpitap_region_end("main");
    finalize();
}

static void good_region(void) {
    mpitap_region_begin("good");
    mpitap_region_end("good");
}

static void misuse(void) {
    static char name[1 << 20];
    init();
    mpitap_region_begin("outer");
    good_region();
    for (int i = 0; i < 3; ++i) {
        mpitap_region_end("never begun");
        mpitap_region_begin(NULL);
        mpitap_count(NULL, 1);
        mpitap_region_end(NULL);
        mpitap_resume();
    }
    memset(name, 'x', sizeof name - 1);
    mpitap_region_begin(name);
    mpitap_region_end(name);
    good_region();
    for (int i = 0; i < 1000000; ++i) {
        snprintf(name, sizeof name, "distinct %d", i);
        mpitap_region_begin(name);
        mpitap_region_end(name);
    }
    good_region();
    mpitap_region_end("outer");
    finalize();
}

static void crash_in_region(void) {
    init();
    mpitap_region_begin("outer");
    good_region();
    mpitap_region_begin("fatal");
    raise(SIGKILL);
}

/// A library that keeps its own calls out of the trace.
static void discreet_library(void) {
    mpitap_pause();
    hidden_barrier();
    mpitap_resume();
}

static void switches(void) {
    init();
    EXPECT(mpitap_pause(), "");
    discreet_library();
    hidden_barrier();
    EXPECT(mpitap_resume(), "");
    recorded_barrier();

    EXPECT(MPI_Pcontrol(0), "level=0"), EXPECT_EVENT("mpitap_pause", "");
    discreet_library();
    MPI_Pcontrol(0);
    hidden_barrier();
    MPI_Pcontrol(1), EXPECT_EVENT("mpitap_resume", "");
    recorded_barrier();
    EXPECT(MPI_Pcontrol(2), "level=2");
    finalize();
}

/// Run with MPITAP_START=paused. What was made or posted in the pause is known after it.
static void late_start(void) {
    MPI_Comm reversed;
    MPI_Request receive;
    init();
    discreet_library();
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 1, reversed, &receive);
    MPI_Pcontrol(1);
    MPI_Send(out, 2, MPI_INT, size - 1 - next, 1, reversed);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    finalize();
}

/// Message i has i bytes, all on one channel. Rank 0 hides 10 to 19, and rank 1 hides 15 to 29.
static void uneven_pause(void) {
    const int first_hidden[2] = {10, 15}, first_shown[2] = {20, 30};
    init();
    for (int i = 1; i <= 40; ++i) {
        if (i == first_hidden[rank]) {
            mpitap_pause();
        } else if (i == first_shown[rank]) {
            mpitap_resume();
        }
        MPI_Request request;
        if (rank == 0) {
            MPI_Send(out, i, MPI_BYTE, 1, 0, WORLD);
        } else if (i % 2) {
            MPI_Recv(in, 64, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Irecv(in, 64, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    finalize();
}

static void solver_library(void) {
    MPI_Barrier(WORLD);  // shared by both callers
}

static void through_a_library(void) {
    init();
    solver_library();  // the first caller
    solver_library();  // the second caller
    finalize();
}

int main(int argc, char** argv) {
    (void)argc;
    CHOOSE_SCENARIO(argv, SCENARIO(nested), SCENARIO(threads), SCENARIO(misuse),
                    SCENARIO(crash_in_region), SCENARIO(switches), SCENARIO(late_start),
                    SCENARIO(uneven_pause), SCENARIO(through_a_library));
}
