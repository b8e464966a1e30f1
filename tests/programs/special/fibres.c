// A hundred fibres each receive a message that the scheduler sends once all are waiting.
#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <mpitap.h>
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

#include "../scenario.h"

enum { fibre_count = 100, stack_bytes = 1 << 16 };

static ucontext_t scheduler, fibres[fibre_count];
static jmp_buf scheduler_jump, fibre_jumps[fibre_count];
static int current, done[fibre_count], sum, uses_jumps;

void yield(void) {
    if (!uses_jumps) {
        swapcontext(&fibres[current], &scheduler);
    } else if (!_setjmp(fibre_jumps[current])) {
        _longjmp(scheduler_jump, 1);
    }
}

static void receive(void) {
    const int tag = current;
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
    sum += value;
    done[tag] = 1;
    yield();
}

static void start(char* stack) {
    getcontext(&fibres[current]);
    fibres[current].uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
    makecontext(&fibres[current], receive, 0);
    if (!_setjmp(scheduler_jump)) {
        swapcontext(&scheduler, &fibres[current]);
    }
}

static void resume(void) {
    if (!uses_jumps) {
        swapcontext(&scheduler, &fibres[current]);
    } else if (!_setjmp(scheduler_jump)) {
        _longjmp(fibre_jumps[current], 1);
    }
}

static void start_all(char* first_stack, long step) {
    mpitap_region_begin("start");
    for (current = 0; current < fibre_count; ++current) {
        start(first_stack + current * step);
    }
    for (int tag = 0; tag < fibre_count; ++tag) {
        MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD);
    }
    mpitap_region_end("start");
}

static void* finish_all(void* unused) {
    for (current = 0; current < fibre_count; ++current) {
        while (!done[current]) {
            resume();
        }
    }
    printf("the sum is %d\n", sum);
    return unused;
}

static char stacks[fibre_count][stack_bytes];

static void rising_stacks(void) {
    start_all(stacks[0], stack_bytes);
    finish_all(NULL);
}

static void falling_stacks(void) {
    start_all(stacks[fibre_count - 1], -stack_bytes);
    finish_all(NULL);
}

static void within_own_stack(void) {
    char local_stacks[fibre_count][stack_bytes];
    start_all(local_stacks[0], stack_bytes);
    finish_all(NULL);
}

static void switched_by_jumps(void) {
    uses_jumps = 1;
    falling_stacks();
}

static void moved_to_another_thread(void) {
    pthread_t thread;
    start_all(stacks[0], stack_bytes);
    pthread_create(&thread, NULL, finish_all, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    CHOOSE_SCENARIO(argv, SCENARIO(rising_stacks), SCENARIO(falling_stacks),
                    SCENARIO(within_own_stack), SCENARIO(switched_by_jumps),
                    SCENARIO(moved_to_another_thread));
    MPI_Finalize();
}
