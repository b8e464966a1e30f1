// A test program is a list of scenarios, of which its first argument names one.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

typedef struct {
    const char* name;
    void (*run)(void);
} Scenario;

#define SCENARIO(function) \
    { #function, function }

static int rank, size;
static char** arguments;  // those after the scenario's name

static inline void note_rank(void) {
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

/// Runs the named scenario, which starts and ends MPI itself.
static inline void choose_scenario(char** argv, const Scenario* scenarios, size_t count) {
    for (size_t i = 0; argv[1] && i < count; ++i) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            arguments = argv + 2;
            scenarios[i].run();
            return;
        }
    }
    fprintf(stderr, "%s: no such scenario\n", argv[0]);
    exit(2);
}

#define CHOOSE_SCENARIO(argv, ...)                                              \
    do {                                                                        \
        const Scenario scenarios[] = {__VA_ARGS__};                             \
        choose_scenario(argv, scenarios, sizeof scenarios / sizeof *scenarios); \
    } while (0)

/// A main() that runs one of the scenarios between MPI_Init and MPI_Finalize.
#define MAIN_WITH_SCENARIOS(...)            \
    int main(int argc, char** argv) {       \
        MPI_Init(&argc, &argv);             \
        note_rank();                        \
        CHOOSE_SCENARIO(argv, __VA_ARGS__); \
        MPI_Finalize();                     \
        return 0;                           \
    }
