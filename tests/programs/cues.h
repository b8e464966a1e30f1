// Lets a test act at a known point of a program: it reads "ready" and then creates a file.
#pragma once

#include <stdio.h>
#include <unistd.h>

static inline void say_ready(int own_rank) {
    printf("ready: rank %d is process %d\n", own_rank, (int)getpid());
    fflush(stdout);
}

static inline void await_file(const char* name) {
    while (access(name, F_OK) != 0) {
        usleep(1000);
    }
}
