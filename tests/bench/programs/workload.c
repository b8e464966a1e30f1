// MPI calls and nothing else, so that a tracer's cost shows undiluted.
//
//   workload PATTERN CALLS
//
// Rank 0 prints how many calls it made, the nanoseconds from the first of them until MPI_Finalize
// has returned (so work that a tracer puts off counts too), and its peak memory in KiB.
#include <mpi.h>
#include <mpitap.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 64, VAIN_POLLS = 100 };

/// What one thread works with.
typedef struct {
    MPI_Comm comm;
    MPI_Datatype type;
    int rank;
    long rounds;
    uint32_t random;
    int source[256], target[BATCH][256];
} Worker;

static void to_self(Worker* worker, int count, int tag) {
    MPI_Request pair[2];
    MPI_Status outcomes[2];
    MPI_Irecv(worker->target, count, worker->type, worker->rank, tag, worker->comm, &pair[0]);
    MPI_Isend(worker->source, count, worker->type, worker->rank, tag, worker->comm, &pair[1]);
    MPI_Waitall(2, pair, outcomes);
}

static void self(Worker* worker) { to_self(worker, 8, 7); }

/// Sizes below 256 and tags below 1024, at random.
static void irregular(Worker* worker) {
    worker->random = worker->random * 1664525U + 1013904223U;
    to_self(worker, (int)(worker->random >> 24), (int)(worker->random >> 14 & 1023));
}

static void pingpong(Worker* worker) {
    for (int sender = 0; sender < 2; ++sender) {
        if (sender == worker->rank) {
            MPI_Send(worker->source, 8, MPI_BYTE, 1 - sender, 1, worker->comm);
        } else {
            MPI_Recv(worker->target, 8, MPI_BYTE, sender, 1, worker->comm, MPI_STATUS_IGNORE);
        }
    }
}

static void nbc(Worker* worker) {
    void* const source = worker->source;
    void* const target = worker->target;
    MPI_Request posted;
    MPI_Ibcast(source, 2, MPI_INT, 0, worker->comm, &posted);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
    MPI_Igather(source, 2, MPI_INT, target, 2, MPI_INT, 0, worker->comm, &posted);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
    MPI_Ireduce(source, target, 2, MPI_INT, MPI_SUM, 0, worker->comm, &posted);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
    MPI_Iscatter(source, 2, MPI_INT, target, 2, MPI_INT, 0, worker->comm, &posted);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
}

static void polling(Worker* worker) {
    MPI_Request posted;
    int arrived = 0;
    MPI_Irecv(worker->target, 8, MPI_BYTE, worker->rank, 3, worker->comm, &posted);
    for (int poll = 0; poll < VAIN_POLLS; ++poll) {
        MPI_Test(&posted, &arrived, MPI_STATUS_IGNORE);
    }
    MPI_Send(worker->source, 8, MPI_BYTE, worker->rank, 3, worker->comm);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
}

static void batch(Worker* worker) {
    MPI_Request all[BATCH];
    MPI_Status outcomes[BATCH];
    for (int i = 0; i < BATCH; i += 2) {
        MPI_Irecv(worker->target[i], 8, MPI_BYTE, worker->rank, i, worker->comm, &all[i]);
        MPI_Isend(worker->source, 8, MPI_BYTE, worker->rank, i, worker->comm, &all[i + 1]);
    }
    MPI_Waitall(BATCH, all, outcomes);
}

/// Has no request and no channel to keep count of.
static void nowhere(Worker* worker) {
    MPI_Send(worker->source, 8, MPI_BYTE, MPI_PROC_NULL, 0, worker->comm);
}

static void regions(Worker* worker) {
    (void)worker;
    mpitap_region_begin("halo exchange");
    mpitap_region_end("halo exchange");
}

typedef struct {
    const char* name;
    void (*round)(Worker*);
    int calls;  // in a round; a batch counts its requests, and `regions` its one pair
} Pattern;

static const Pattern patterns[] = {
    {"self", self, 3},         {"irregular", irregular, 3}, {"nbc", nbc, 8},
    {"pingpong", pingpong, 2}, {"derived", self, 3},        {"polling", polling, VAIN_POLLS + 3},
    {"threads", self, 3},      {"batch", batch, BATCH},     {"nowhere", nowhere, 1},
    {"regions", regions, 1},
};

static const Pattern* pattern;

static int is(const char* name) { return strcmp(pattern->name, name) == 0; }

static void prepare(Worker* worker, long calls) {
    worker->comm = MPI_COMM_WORLD;
    worker->type = MPI_BYTE;
    worker->rounds = calls / pattern->calls;
    if (is("derived") || is("threads")) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &worker->comm);
    }
    if (is("derived")) {
        MPI_Type_contiguous(2, MPI_INT, &worker->type);
        MPI_Type_commit(&worker->type);
    }
    MPI_Comm_rank(worker->comm, &worker->rank);
}

static void* work(void* state) {
    Worker* const worker = state;
    for (long round = 0; round < worker->rounds; ++round) {
        pattern->round(worker);
    }
    if (is("derived")) {
        MPI_Type_free(&worker->type);
    }
    return NULL;
}

static long nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static long peak_kib(void) {
    long kib = 0;
    FILE* const status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);) {
        sscanf(line, "VmHWM: %ld", &kib);
    }
    fclose(status);
    return kib;
}

int main(int argc, char** argv) {
    for (size_t i = 0; argc == 3 && i < sizeof patterns / sizeof *patterns; ++i) {
        pattern = strcmp(argv[1], patterns[i].name) == 0 ? &patterns[i] : pattern;
    }
    if (!pattern) {
        fputs("usage: workload PATTERN CALLS\n", stderr);
        return 2;
    }
    static Worker workers[2];
    int provided = 0;
    MPI_Init_thread(&argc, &argv, is("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    prepare(&workers[0], atol(argv[2]));
    MPI_Barrier(MPI_COMM_WORLD);

    const long start = nanoseconds();
    if (is("threads")) {
        pthread_t second;
        prepare(&workers[1], atol(argv[2]));
        pthread_create(&second, NULL, work, &workers[1]);
        work(&workers[0]);
        pthread_join(second, NULL);
    } else {
        work(&workers[0]);
    }
    MPI_Finalize();
    const long elapsed = nanoseconds() - start;
    if (workers[0].rank == 0) {
        printf("result %ld %ld %ld\n", (workers[0].rounds + workers[1].rounds) * pattern->calls,
               elapsed, peak_kib());
    }
}
