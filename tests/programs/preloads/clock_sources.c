// Makes the file "clock_sources" stand for the kernel's list of them.
#define _GNU_SOURCE
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
    const int in_working_directory = -100;
    va_list more;
    va_start(more, flags);
    const int mode = va_arg(more, int);
    va_end(more);
    return (int)syscall(SYS_openat, in_working_directory,
                        strstr(path, "/available_clocksource") ? "clock_sources" : path, flags,
                        mode);
}
