// Every way for a job to end. All ranks make the same calls and then wait for the victim, who
// ends as the scenario says once the file "go" exists.
#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>
#include <stdexcept>

#include "cues.h"
#include "scenario.h"

namespace {

constexpr int self_exchanges = 12000;  // more than the static vector holds

MPI_Comm last_comm;

int victim() { return size > 1 ? 1 : 0; }

void receive_from(int world_rank) {
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, size - 1 - world_rank, 77, last_comm, MPI_STATUS_IGNORE);
}

/// Returns only on the victim.
void prepare() {
    int value = 0;
    for (int tag = 0; tag < self_exchanges; ++tag) {
        MPI_Sendrecv_replace(&value, 1, MPI_INT, rank, tag, rank, tag, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_split(WORLD, 0, -rank, &last_comm);
    say_ready(rank);
    if (rank != victim()) {
        receive_from(victim());
    }
    await_file("go");
}

void send_to_nobody() { MPI_Send(&rank, 1, MPI_INT, size, 0, last_comm); }

void write_to(void* address) { *static_cast<volatile char*>(address) = 1; }

void leave_from_handler(int signal) {
    dprintf(STDOUT_FILENO, "own handler saw signal %d\n", signal);
    _exit(42);
}

void mpi_abort() { MPI_Abort(WORLD, 17); }
void fatal_error() { send_to_nobody(); }
void segfault() { write_to(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }
void plain_exit() { exit(5); }
void bare_exit() { _exit(6); }
void exception() { throw std::runtime_error("uncaught"); }
void hang() { receive_from(0); }

void returned_error() {
    MPI_Comm_set_errhandler(last_comm, MPI_ERRORS_RETURN);
    send_to_nobody();
    raise(SIGKILL);
}

void bus_error() {
    const int empty = open("empty", O_RDWR | O_CREAT, 0600);
    write_to(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, empty, 0));
}

void terminated() { raise(SIGTERM); }

void handle_signals() {
    for (const int number : {SIGSEGV, SIGBUS, SIGTERM}) {
        signal(number, leave_from_handler);
    }
}

}  // namespace

/// A second argument, "before" or "after", has the program install its own handlers around Init.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one of the endings
    const char* const handlers = argc > 2 ? argv[2] : "";
    if (strcmp(handlers, "before") == 0) {
        handle_signals();
    }
    MPI_Init(&argc, &argv);
    note_rank();
    if (strcmp(handlers, "after") == 0) {
        handle_signals();
    }
    prepare();
    CHOOSE_SCENARIO(argv, SCENARIO(mpi_abort), SCENARIO(fatal_error), SCENARIO(returned_error),
                    SCENARIO(segfault), SCENARIO(bus_error), SCENARIO(plain_exit),
                    SCENARIO(bare_exit), SCENARIO(exception), SCENARIO(terminated), SCENARIO(hang));
}
