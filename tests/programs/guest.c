// What a program may do around and inside its MPI calls, none of which tracing may disturb.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

static void init(void) {
    EXPECT(MPI_Init(NULL, NULL), "");
    note_ring();
}

static void finalize(void) {
    print_received();
    EXPECT(MPI_Finalize(), "");
}

static void barrier(void) { EXPECT(MPI_Barrier(WORLD), "comm=0"); }

/// Enough for the tracer to write its file.
static void many_calls(void) {
    for (int i = 0; i < 9000; ++i) {
        EXPECT(MPI_Barrier(MPI_COMM_SELF), "comm=@self%d", rank);
    }
}

/// Run with MPITAP_LEVEL=all.
static void local_calls(void) {
    int flag = 0, version = 0, subversion = 0;
    MPI_Datatype pair;
    EXPECT(MPI_Initialized(&flag), "");
    VERIFY(!flag);
    EXPECT(MPI_Get_version(&version, &subversion), "");
    EXPECT(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &flag), "");
    EXPECT(MPI_Comm_rank(WORLD, &rank), "");
    EXPECT(MPI_Type_contiguous(2, MPI_INT, &pair), "");
    EXPECT(MPI_Type_commit(&pair), "");
    EXPECT(MPI_Type_free(&pair), "");
    const double tick = (EXPECT_EVENT("MPI_Wtick", ""), MPI_Wtick());
    VERIFY(tick > 0 && tick < 1);
    finalize();
    EXPECT(MPI_Finalized(&flag), "");
    VERIFY(flag);
}

static void around_mpi(void) {
    int flag = 0;
    MPI_Initialized(&flag);
    VERIFY(!flag);
    init();
    finalize();
    MPI_Finalized(&flag);
    VERIFY(flag);
}

static void change_directory(void) {
    init();
    mkdir("elsewhere", 0700);
    VERIFY(chdir("elsewhere") == 0);
    many_calls();
    finalize();
    VERIFY(access("mpitap-traces", F_OK) != 0);
}

/// The children run exit handlers and destructors, as a real one that fails to exec does.
static void children(void) {
    init();
    barrier();
    const pid_t child = fork();
    if (child == 0) {
        int flag = 0;
        MPI_Initialized(&flag);
        exit(7);
    }
    int status = 0;
    VERIFY(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    barrier();
    VERIFY(WEXITSTATUS(system("exit 3")) == 3);
    FILE* const listing = popen("ls -l /proc/self/fd", "r");
    for (char line[1024]; fgets(line, sizeof line, listing);) {
        VERIFY(!strstr(line, "mpitap-traces"));
    }
    VERIFY(pclose(listing) == 0);
    many_calls();
    finalize();
}

static int thread_count(void) {
    int count = 0;
    DIR* const tasks = opendir("/proc/self/task");
    for (const struct dirent* task; (task = readdir(tasks));) {
        count += task->d_name[0] != '.';
    }
    closedir(tasks);
    return count;
}

/// Prints what must be equal in a traced run: threads, signal handlers and mask, and errno.
static void process_state(void) {
    init();
    for (int i = 0; i < 9000; ++i) {
        errno = EDOM;
        EXPECT(MPI_Send(out, 0, MPI_INT, MPI_PROC_NULL, i, WORLD),
               "comm=0 peer=none tag=%d sent_bytes=0", (in[0] += errno == EDOM, i));
    }
    printf("rank %d has %d threads\n", rank, thread_count());
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; ++number) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        // The tracer guards its mapping against SIGBUS.
        const int handled = number != SIGBUS && action.sa_handler != SIG_DFL;
        in[number] = handled + 2 * sigismember(&blocked, number);
    }
    finalize();
}

static int handled_errors;

static void count_error(MPI_Comm* comm, int* code, ...) {
    (void)comm, (void)code;
    ++handled_errors;
}

#define EXPECT_ERROR(call, class, ...)                        \
    do {                                                      \
        int actual = MPI_SUCCESS;                             \
        MPI_Error_class(call, &actual);                       \
        VERIFY(actual == class);                              \
        EXPECT_EVENT(#call, "error=" #class " " __VA_ARGS__); \
    } while (0)

/// The handler fires once for each, never for a question of the tracer's.
static void bad_arguments(void) {
    MPI_Errhandler handler;
    MPI_Request request = MPI_REQUEST_NULL;
    init();
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    EXPECT_ERROR(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK, "comm=0 ...");
    EXPECT_ERROR(MPI_Send(out, 1, MPI_INT, next, -9, WORLD), MPI_ERR_TAG, "comm=0 ...");
    EXPECT_ERROR(MPI_Send(out, -1, MPI_INT, next, 0, WORLD), MPI_ERR_COUNT, "comm=0 ...");
    EXPECT_ERROR(MPI_Isend(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD, &request), MPI_ERR_TYPE,
                 "comm=0 ...");
    EXPECT_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "");
    EXPECT_ERROR(MPI_Bcast(in, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT, "comm=0 ...");
    EXPECT_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP, "comm=0 ...");
    VERIFY(handled_errors == 7);
    EXPECT(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), "error=*");
    EXPECT(MPI_Wait(NULL, MPI_STATUS_IGNORE), "error=*");
#ifdef MPICH
    // Open MPI's handles are pointers, and it crashes on junk by itself.
    EXPECT_ERROR(MPI_Send(out, 1, (MPI_Datatype)0x12345, next, 0, WORLD), MPI_ERR_TYPE, "...");
    EXPECT_ERROR(MPI_Barrier((MPI_Comm)0x12345), MPI_ERR_COMM, "");
    EXPECT(MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, rank, 0, NULL, 0, MPI_DATATYPE_NULL, rank, 0,
                        WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=0 sent_bytes=0 source=%d receive_tag=0 received_bytes=0", rank,
           rank);
#endif
    in[100] = handled_errors;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT(MPI_Isend(out, 8, MPI_INT, next, 1, WORLD, &request),
           "comm=0 peer=%d tag=1 sent_bytes=32 request=+send", next);
    EXPECT_ERROR(MPI_Recv(in, 2, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
                 "comm=0 peer=%d tag=1 ...", previous);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$send}");
    finalize();
}

static int on_delete(MPI_Comm comm, int key, void* value, void* state) {
    (void)comm, (void)key, (void)value, (void)state;
    EXPECT(MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD),
           "nested=true comm=0 op=MPI_SUM sent_bytes=8 received_bytes=8");
    return MPI_SUCCESS;
}

static void callbacks(void) {
    MPI_Comm comm;
    int key = 0;
    init();
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    EXPECT(MPI_Comm_dup(WORLD, &comm), "comm=0 new_comm=@dup");
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    EXPECT_OUTER(MPI_Comm_free(&comm), "comm=@dup");
    barrier();
    EXPECT_OUTER(MPI_Finalize(), "");
    print_received();
}

int main(int argc, char** argv) {
    (void)argc;
    CHOOSE_SCENARIO(argv, SCENARIO(local_calls), SCENARIO(around_mpi), SCENARIO(change_directory),
                    SCENARIO(children), SCENARIO(process_state), SCENARIO(bad_arguments),
                    SCENARIO(callbacks));
}
