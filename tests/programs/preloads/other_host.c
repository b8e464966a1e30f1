// Makes rank 1 seem to run on another host, whose wall clock is SKEW_SECONDS ahead.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int is_rank_1(void) {
    const char* rank = getenv("PMI_RANK");
    return rank && strcmp(rank, "1") == 0;
}

int gethostname(char* name, size_t bytes) {
    int (*real)(char*, size_t) = dlsym(RTLD_NEXT, "gethostname");
    return is_rank_1() ? snprintf(name, bytes, "elsewhere") < 0 : real(name, bytes);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
    static int (*_Atomic real)(clockid_t, struct timespec*);
    if (!real) {
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    const int result = real(clock, time);
    if (clock == CLOCK_REALTIME && is_rank_1()) {
        time->tv_sec += atol(getenv("SKEW_SECONDS"));
    }
    return result;
}
