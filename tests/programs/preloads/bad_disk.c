// Makes the disk under mpitap-traces misbehave, without a mount, while the working directory holds
// a file named for the fault: unwritable, full, over_quota, nearly_full or unmappable.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static bool is_on(const char* fault) { return access(fault, F_OK) == 0; }

static bool is_trace(int descriptor) {
    char link[32];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return descriptor >= 0 && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, "mpitap-traces");
}

static int write_error(int descriptor) {
    if (!is_trace(descriptor)) {
        return 0;
    }
    return is_on("full") ? ENOSPC : is_on("over_quota") ? EDQUOT : 0;
}

int mkdir(const char* path, mode_t mode) {
    if (strstr(path, "mpitap-traces") && is_on("unwritable")) {
        errno = EACCES;
        return -1;
    }
    return REAL(mkdir)(path, mode);
}

/// As a real disk does, it takes the start of a write before it refuses the rest.
ssize_t pwrite(int descriptor, const void* data, size_t bytes, off_t offset) {
    const int error = write_error(descriptor);
    if (error != 0 && bytes == 1) {
        errno = error;
        return -1;
    }
    return REAL(pwrite)(descriptor, data, error != 0 ? bytes / 2 : bytes, offset);
}

int posix_fallocate(int descriptor, off_t offset, off_t bytes) {
    const int error = write_error(descriptor);
    return error != 0 ? error : REAL(posix_fallocate)(descriptor, offset, bytes);
}

/// A disk of 100 GiB with 500 MiB free.
int fstatvfs(int descriptor, struct statvfs* disk) {
    const int result = REAL(fstatvfs)(descriptor, disk);
    if (is_trace(descriptor) && is_on("nearly_full")) {
        disk->f_frsize = 1 << 20;
        disk->f_blocks = 100 << 10;
        disk->f_bavail = 500;
    }
    return result;
}

void* mmap(void* address, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
    if (is_trace(descriptor) && is_on("unmappable")) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return REAL(mmap)(address, bytes, protection, flags, descriptor, offset);
}
