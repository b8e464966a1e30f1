// Raises SIGURG, which does nothing by default, whenever the tracer writes to a file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void* buf, size_t n, off_t offset) {
    ssize_t (*real)(int, const void*, size_t, off_t) = dlsym(RTLD_NEXT, "pwrite");
    raise(SIGURG);
    return real(fd, buf, n, offset);
}
