// Leaves MPI calls without returning from them, and enters them at awkward moments.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "expect.h"

static sigjmp_buf target;
static ucontext_t context;

static void handle_errors_with(MPI_Comm_errhandler_function* function) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
}

static void jump_out(MPI_Comm* comm, int* code, ...) {
    (void)comm, (void)code;
    siglongjmp(target, 1);
}

static void jump_within(MPI_Comm* comm, int* code, ...) {
    (void)comm, (void)code;
    if (!setjmp(target)) {
        longjmp(target, 1);
    }
}

static void switch_context(MPI_Comm* comm, int* code, ...) {
    (void)comm, (void)code;
    setcontext(&context);
}

/// From a deeper frame than the call that was left.
static void barrier(void) { EXPECT(MPI_Barrier(WORLD), "comm=0"); }

static void from_error_handler(void) {
    handle_errors_with(jump_out);
    if (!sigsetjmp(target, 0)) {
        EXPECT_OUTER(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), "error=exception ...");
    }
    usleep(100000);
    barrier();
}

static void within_error_handler(void) {
    handle_errors_with(jump_within);
    EXPECT(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), "error=MPI_ERR_RANK ...");
    barrier();
}

static void by_setcontext(void) {
    static int has_sent;
    handle_errors_with(switch_context);
    getcontext(&context);
    if (!has_sent++) {
        MPI_Send(out, 1, MPI_INT, size, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void after_polls(void) {
    MPI_Request request;
    int flag = 0;
    handle_errors_with(jump_out);
    EXPECT(MPI_Irecv(in, 1, MPI_INT, rank, 1, WORLD, &request), "request=+receive ...");
    if (!sigsetjmp(target, 0)) {
        for (int poll = 0;; ++poll) {
            // The fourth has a bad argument.
            MPI_Test(&request, poll < 3 ? &flag : NULL, MPI_STATUS_IGNORE);
        }
    }
    MPI_Send(out, 1, MPI_INT, rank, 1, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void out_of_a_wait(void) {
    MPI_Request request;
    handle_errors_with(jump_out);
    EXPECT(MPI_Irecv(in, 1, MPI_INT, rank, 1, WORLD, &request), "request=+receive ...");
    if (!sigsetjmp(target, 0)) {
        EXPECT_OUTER(MPI_Waitany(1, &request, NULL, MPI_STATUS_IGNORE), "error=exception ...");
    }
    EXPECT(MPI_Send(out, 1, MPI_INT, rank, 1, WORLD), "...");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE),
           "completed{request=$receive peer=0 tag=1 received_bytes=4}");
}

static int free_the_next(MPI_Comm comm, int key, void* next_comm, void* state) {
    (void)comm, (void)key, (void)state;
    return MPI_Comm_free(next_comm);
}

static void deep_callbacks(void) {
    enum { depth = 50 };
    MPI_Comm comms[depth];
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_the_next, &key, NULL);
    for (int i = 0; i < depth; ++i) {
        MPI_Comm_dup(WORLD, &comms[i]);
    }
    for (int i = 1; i < depth; ++i) {
        MPI_Comm_set_attr(comms[i - 1], key, &comms[i]);
    }
    MPI_Comm_free(&comms[0]);
}

static void call_mpi(int signal) {
    (void)signal;
    MPI_Barrier(MPI_COMM_SELF);  // NOLINT(bugprone-signal-handler): the point of the test
}

/// With preloads/interrupter.c.
static void interrupted_tracer(void) {
    signal(SIGURG, call_mpi);
    barrier();
    signal(SIGURG, SIG_IGN);
}

MAIN_WITH_EXPECTATIONS(SCENARIO(from_error_handler), SCENARIO(within_error_handler),
                       SCENARIO(by_setcontext), SCENARIO(after_polls), SCENARIO(out_of_a_wait),
                       SCENARIO(deep_callbacks), SCENARIO(interrupted_tracer))
