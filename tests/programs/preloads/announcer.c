// A user's own preload. Each process that it is loaded into prints "preloaded into NAME".
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void announce(void) {
    dprintf(STDOUT_FILENO, "preloaded into %s\n", program_invocation_short_name);
}
