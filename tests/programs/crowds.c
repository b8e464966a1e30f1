// Many threads, communicators and requests. Each rank talks only to itself.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "scenario.h"

enum { THREADS = 8, SLOTS = 4, ROUNDS = 1000, MOST_BYTES = 61 };

static const char message[MOST_BYTES];

/// A message has `tag % MOST_BYTES` bytes.
static void post(int tag, char* into, MPI_Request requests[2]) {
    MPI_Irecv(into, MOST_BYTES, MPI_BYTE, rank, tag, WORLD, &requests[0]);
    MPI_Isend(message, tag % MOST_BYTES, MPI_BYTE, rank, tag, WORLD, &requests[1]);
}

typedef struct {
    int number;
    sem_t posted, completed;
    MPI_Request requests[SLOTS][2];
    char buffers[SLOTS][MOST_BYTES];
} Desk;

static Desk desks[THREADS];

static void* post_and_complete(void* own) {
    Desk* const mine = own;
    Desk* const neighbour = &desks[(mine->number + 1) % THREADS];
    for (int round = 0; round < ROUNDS; ++round) {
        const int slot = round % SLOTS;
        sem_wait(&mine->completed);
        post(round * THREADS + mine->number, mine->buffers[slot], mine->requests[slot]);
        sem_post(&mine->posted);
        sem_wait(&neighbour->posted);
        MPI_Waitall(2, neighbour->requests[slot], MPI_STATUSES_IGNORE);
        sem_post(&neighbour->completed);
    }
    return NULL;
}

static void run_relay(void (*meanwhile)(void)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        desks[i].number = i;
        sem_init(&desks[i].posted, 0, 0);
        sem_init(&desks[i].completed, 0, SLOTS);
    }
    for (int i = 0; i < THREADS; ++i) {
        pthread_create(&threads[i], NULL, post_and_complete, &desks[i]);
    }
    meanwhile();
    for (int i = 0; i < THREADS; ++i) {
        pthread_join(threads[i], NULL);
    }
}

static void idle(void) {}

static void work_the_switches(void) {
    for (int i = 0; i < 100; ++i) {
        MPI_Pcontrol(i % 3);
        usleep(200);
    }
    MPI_Pcontrol(1);
}

static void relay(void) { run_relay(idle); }
static void interrupted_relay(void) { run_relay(work_the_switches); }

static long resident_kib(void) {
    long pages = 0;
    FILE* const memory = fopen("/proc/self/statm", "r");
    if (fscanf(memory, "%*d %ld", &pages) != 1) {
        exit(1);
    }
    fclose(memory);
    return pages * sysconf(_SC_PAGESIZE) / 1024;
}

/// Does a batch of the size in the argument four times. The first two fill every cache.
static void in_batches(void (*batch)(int count)) {
    const int count = atoi(arguments[0]);
    batch(count);
    batch(count);
    const long before = resident_kib();
    batch(count);
    batch(count);
    printf("grew by %ld KiB\n", resident_kib() - before);
}

static void* exchange_once(void* tag) {
    char buffer[MOST_BYTES];
    MPI_Request requests[2];
    post(*(int*)tag, buffer, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return NULL;
}

static void start_threads(int count) {
    for (int first = 0; first < count; first += 2) {
        pthread_t threads[2];
        int tags[2] = {first, first + 1};
        for (int i = 0; i < 2; ++i) {
            pthread_create(&threads[i], NULL, exchange_once, &tags[i]);
        }
        for (int i = 0; i < 2; ++i) {
            pthread_join(threads[i], NULL);
        }
    }
}

static void create_and_free(int count) {
    for (int i = 0; i < count; ++i) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Comm_free(&comm);
    }
}

static void wait_for_all(int count) {
    static char buffer[MOST_BYTES];
    static MPI_Request requests[200000];
    for (int i = 0; i < count; i += 2) {
        post(i % 30000, buffer, requests + i);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void brief_threads(void) { in_batches(start_threads); }
static void communicators(void) { in_batches(create_and_free); }
static void requests(void) { in_batches(wait_for_all); }

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    note_rank();
    CHOOSE_SCENARIO(argv, SCENARIO(relay), SCENARIO(interrupted_relay), SCENARIO(brief_threads),
                    SCENARIO(communicators), SCENARIO(requests));
    MPI_Finalize();
    return provided == MPI_THREAD_MULTIPLE ? 0 : 1;
}
