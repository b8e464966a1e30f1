// Forks after a region, and before MPI_Init.
#include <mpitap.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static void set_up(void) {
    mpitap_region_begin("whole");
    mpitap_region_begin("set-up");
    mpitap_region_end("set-up");
}

static void start_mpi(void) {
    mpitap_count("forks", 1);
    MPI_Init(NULL, NULL);
    MPI_Barrier(WORLD);
}

static void be_a_rank(void) {
    start_mpi();
    MPI_Finalize();
    mpitap_region_end("whole");
}

/// Returns only in the child.
static void supervise(void) {
    int status = 0;
    if (fork() != 0) {
        mpitap_count("only in the parent", 1);
        wait(&status);
        _exit(status != 0);
    }
}

static void child_is_the_rank(void) {
    set_up();
    supervise();
    be_a_rank();
}

static void grandchild_is_the_rank(void) {
    set_up();
    supervise();
    supervise();
    be_a_rank();
}

static void parent_is_the_rank(void) {
    set_up();
    if (fork() == 0) {
        for (int i = 0; i < 10000; ++i) {
            mpitap_count("only in the child", 1);
        }
        exit(0);
    }
    wait(NULL);
    be_a_rank();
}

static void child_is_killed(void) {
    set_up();
    supervise();
    start_mpi();
    raise(SIGKILL);
}

int main(int argc, char** argv) {
    (void)argc;
    CHOOSE_SCENARIO(argv, SCENARIO(child_is_the_rank), SCENARIO(grandchild_is_the_rank),
                    SCENARIO(parent_is_the_rank), SCENARIO(child_is_killed));
}
