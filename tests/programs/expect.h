// A program says, beside each call, which event it must become:
//
//   EXPECT(MPI_Isend(out, 2, MPI_INT, next, 7, half, &request),
//          "comm=@half peer=%d tag=7 sent_bytes=8 request=+send", world_rank_of_next);
//   EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$send}");
//
// Each rank lists these, with the call's name and line, in the file expected-RANK, and
// tests/jobs/expectations.hpp holds the whole dump against them. Keys are those of `dump`.
//
//   @name   a communicator: one number on all ranks, and no other communicator's
//   +name   a request that is new in this rank, and is $name from here on
//   *       any value
//   ...     and any other keys
#pragma once

#include <stdarg.h>

#include "scenario.h"

static int next, previous;  // neighbours in a ring of all ranks
static int out[256], in[256];

/// The launcher's word, since calls are also made before MPI_Init and after MPI_Finalize.
static inline const char* launcher_rank(void) {
    return getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("PMIX_RANK");
}

__attribute__((format(printf, 4, 5))) static inline void expect_event(const char* call,
                                                                      const char* file, int line,
                                                                      const char* fields, ...) {
    static FILE* list;
    if (!list) {
        char name[64];
        snprintf(name, sizeof name, "expected-%s", launcher_rank());
        list = fopen(name, "w");
    }
    fprintf(list, "call=%.*s site=%s:%d", (int)strcspn(call, "("), call, strrchr(file, '/') + 1,
            line);
    va_list values;
    va_start(values, fields);
    vfprintf(list, fields, values);
    va_end(values);
    fputc('\n', list);
    fflush(list);
}

/// Expects an event of that name from this line.
#define EXPECT_EVENT(name, ...) expect_event(name, __FILE__, __builtin_LINE(), " " __VA_ARGS__)

/// The fields are worked out after the call, so they may use its results.
#define EXPECT(call, ...) ((void)(call), EXPECT_EVENT(#call, __VA_ARGS__))

/// For a call that throws, or whose callback makes calls: it is listed before it is made.
#define EXPECT_OUTER(call, ...) (EXPECT_EVENT(#call, __VA_ARGS__), (void)(call))

/// Polls until `done`. The failures, if any, are one event with the fields in `failed`.
#define EXPECT_POLLS(call, done, failed, ...)                       \
    do {                                                            \
        int failures = 0;                                           \
        while ((void)(call), !(done)) {                             \
            ++failures;                                             \
        }                                                           \
        if (failures > 0) {                                         \
            EXPECT_EVENT(#call, "repeats=%d %s", failures, failed); \
        }                                                           \
        EXPECT_EVENT(#call, __VA_ARGS__);                           \
    } while (0)

/// For the program's own results, which tracing must not change.
#define VERIFY(condition) verify(condition, #condition, __LINE__)

static inline void verify(int holds, const char* condition, int line) {
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: not true: %s\n", rank, line, condition);
        exit(1);
    }
}

static inline void note_ring(void) {
    note_rank();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (int i = 0; i < 256; ++i) {
        out[i] = 1000 * rank + i;
    }
}

/// Shows what has arrived, for comparing a traced run with an untraced one.
static inline void print_received(void) {
    unsigned digest = 0;
    for (int i = 0; i < 256; ++i) {
        digest = digest * 31 + in[i];
    }
    printf("rank %d holds %u\n", rank, digest);
    fflush(stdout);
}

#define MAIN_WITH_EXPECTATIONS(...)         \
    int main(int argc, char** argv) {       \
        EXPECT(MPI_Init(&argc, &argv), ""); \
        note_ring();                        \
        CHOOSE_SCENARIO(argv, __VA_ARGS__); \
        print_received();                   \
        EXPECT(MPI_Finalize(), "");         \
        return 0;                           \
    }
