// Strikes a merge when it writes events to its output: FAILURE=kill, or else a full disk.
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_merge_output(int descriptor) {
    char link[64];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.mpitap-merge-") != NULL &&
           strcmp(strrchr(path, '/'), "/output") == 0;
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
    if (offset == 0 || !is_merge_output(descriptor)) {
        return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
    }
    const char* failure = getenv("FAILURE");
    if (failure != NULL && strcmp(failure, "kill") == 0) {
        raise(SIGKILL);
    }
    errno = ENOSPC;
    return -1;
}
