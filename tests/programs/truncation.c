// A receive that is cut short, completed in every way with the statuses ignored. It prints all that
// the program can see of each outcome.
#include <unistd.h>

#include "scenario.h"

static int handled_errors;

static void count_error(MPI_Comm* comm, int* code, ...) {
    (void)comm, (void)code;
    ++handled_errors;
}

static int complete(const char* function, MPI_Request* requests) {
    int done = 0, indices[2], result = MPI_SUCCESS;
    if (strcmp(function, "Waitall") == 0) {
        return MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    if (strcmp(function, "Waitsome") == 0) {
        return MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
    if (strcmp(function, "Wait") == 0) {
        return MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    }
    while (!done && result == MPI_SUCCESS) {
        result = strcmp(function, "Testall") == 0
                     ? MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE)
                     : MPI_Testsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
    return result;
}

/// The sender answers a request, so its message either is there already or arrives in the call.
static void receive(const char* function, int is_persistent, int has_arrived) {
    int value = 0, class = 0;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (has_arrived) {
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        MPI_Probe(1, 7, WORLD, MPI_STATUS_IGNORE);
    }
    if (is_persistent) {
        MPI_Recv_init(&value, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, &requests[1]);
        MPI_Start(&requests[1]);
    } else {
        MPI_Irecv(&value, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, &requests[1]);
    }
    if (!has_arrived) {
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    }
    handled_errors = 0;
    MPI_Error_class(complete(function, requests), &class);
    printf("%s, persistent %d, arrived %d: class %d, handled %d, freed %d\n", function,
           is_persistent, has_arrived, class, handled_errors, requests[1] == MPI_REQUEST_NULL);
}

static void every_way(void) {
    const char* const functions[] = {"Waitall", "Waitsome", "Wait", "Testall", "Testsome"};
    const int values[4] = {0};
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    for (int way = 0; way < 20; ++way) {
        if (rank == 0) {
            receive(functions[way / 4], way & 1, way >> 1 & 1);
        } else {
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
            usleep(50000);  // until the other rank has left its send
            MPI_Send(values, 4, MPI_INT, 0, 7, WORLD);
        }
    }
}

MAIN_WITH_SCENARIOS(SCENARIO(every_way))
