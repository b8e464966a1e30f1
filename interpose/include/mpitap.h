/* Regions, counters and pausing, for C and C++.
 *
 * There is nothing to link. The first call looks for the preloaded library, and each does nothing
 * if it is not there.
 */
#ifndef MPITAP_H
#define MPITAP_H

#include <stddef.h>

#define MPITAP_INLINE static __inline__ __attribute__((always_inline, unused))

/* The library starts its thread-local segment with a signature and this function. Asking dlsym
 * instead would clear the program's dlerror(). */
typedef const char* (*mpitap_function_)(int action, const char* name, double amount);

/* Elf64_Phdr and the start of dl_phdr_info, without the thousands of macros of <link.h>. */
struct mpitap_segment_ {
    unsigned type, flags;
    size_t offset, address, physical_address, file_bytes, bytes, alignment;
};

struct mpitap_object_ {
    size_t bias;
    const char* name;
    const struct mpitap_segment_* segments;
    unsigned short count;
};

extern int mpitap_each_object_(int (*visit)(struct mpitap_object_*, size_t, void*),
                               void* data) __asm__("dl_iterate_phdr");

static __inline__ int mpitap_visit_(struct mpitap_object_* object, size_t size, void* function) {
    const struct mpitap_segment_* segment;
    const unsigned thread_locals = 7;
    (void)size;
    for (segment = object->segments; segment < object->segments + object->count; ++segment) {
        const char* start = (const char*)(object->bias + segment->address);
        if (segment->type == thread_locals && segment->file_bytes >= 24 &&
            __builtin_memcmp(start, "mpitap1", 8) == 0) {
            __builtin_memcpy(function, start + 8, sizeof(mpitap_function_));
            return 1;
        }
    }
    return 0;
}

static __inline__ const char* mpitap_absent_(int action, const char* name, double amount) {
    (void)action, (void)name, (void)amount;
    return "";
}

/* Returns a copy of the name that the library keeps. */
MPITAP_INLINE const char* mpitap_annotate_(int action, const char* name, double amount) {
    static mpitap_function_ found;
    mpitap_function_ function = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (__builtin_expect(!function, 0)) {
        mpitap_function_ looked_up = mpitap_absent_;
        mpitap_each_object_(mpitap_visit_, &looked_up);
        __atomic_store_n(&found, function = looked_up, __ATOMIC_RELAXED);
    }
    if (function != mpitap_absent_) {
        name = function(action, name, amount);
        __asm__ __volatile__(""); /* a jump in place of the call would lose the caller's line */
    }
    return name;
}

/* Regions nest, per thread, and may begin before MPI_Init. Names are copied. */
MPITAP_INLINE void mpitap_region_begin(const char* name) { mpitap_annotate_(0, name, 0); }

MPITAP_INLINE void mpitap_region_end(const char* name) { mpitap_annotate_(1, name, 0); }

/* Adds to a counter of the innermost region. "flops", "bytes" and "points" give rates. */
MPITAP_INLINE void mpitap_count(const char* name, double amount) {
    mpitap_annotate_(2, name, amount);
}

/* Describes this instance of the innermost region, such as the size of its problem. */
MPITAP_INLINE void mpitap_parameter(const char* name, double value) {
    mpitap_annotate_(3, name, value);
}

/* Pauses this rank. Pauses nest: it records again once each has had its resume. */
MPITAP_INLINE void mpitap_pause(void) { mpitap_annotate_(4, "", 0); }

MPITAP_INLINE void mpitap_resume(void) { mpitap_annotate_(5, "", 0); }

#ifdef __cplusplus
namespace mpitap {

/// A region that ends with its scope. `name` need not outlive the constructor.
class Region {
public:
    __attribute__((always_inline)) explicit Region(const char* name)
        : name_(mpitap_annotate_(0, name, 0)) {}
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    __attribute__((always_inline)) ~Region() { mpitap_region_end(name_); }

private:
    const char* name_;
};

/// A pause that ends with its scope.
class Paused {
public:
    __attribute__((always_inline)) Paused() { mpitap_pause(); }
    Paused(const Paused&) = delete;
    Paused& operator=(const Paused&) = delete;
    __attribute__((always_inline)) ~Paused() { mpitap_resume(); }
};

}  // namespace mpitap
#endif

#undef MPITAP_INLINE

#endif
