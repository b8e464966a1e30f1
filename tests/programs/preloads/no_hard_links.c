// Makes every file system look like FAT, which has no hard links.
#include <errno.h>

int link(const char* from, const char* to) {
    (void)from;
    (void)to;
    errno = EPERM;
    return -1;
}
