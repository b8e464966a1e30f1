// Takes the tracer past its limits. The second argument says how the job then ends.
#include <mpitap.h>
#include <signal.h>
#include <sys/resource.h>

#include "scenario.h"

static void requests(void) {
    enum { count = 2100000 };
    static MPI_Request all[count];
    for (int i = 0; i < count; ++i) {
        all[i] = MPI_REQUEST_NULL;
    }
    MPI_Waitall(count, all, MPI_STATUSES_IGNORE);
}

static void memory(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, RLIM_INFINITY});
    for (int i = 0; i < 10000; ++i) {
        MPI_Barrier(WORLD);
    }
}

static void names(void) {
    for (int i = 0; i < 17000; ++i) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        mpitap_count(name, 1);
    }
}

static void paused_regions(void) {
    mpitap_pause();
    for (int i = 0; i < 1100; ++i) {
        mpitap_region_begin("deeper");
    }
    mpitap_resume();
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(WORLD);
    CHOOSE_SCENARIO(argv, SCENARIO(requests), SCENARIO(memory), SCENARIO(names),
                    SCENARIO(paused_regions));
    if (strcmp(arguments[0], "abort") == 0) {
        MPI_Abort(WORLD, 17);
    } else if (strcmp(arguments[0], "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(arguments[0], "finalize") == 0) {
        MPI_Finalize();
    }
}
