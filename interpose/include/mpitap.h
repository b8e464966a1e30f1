/* Regions, counters and pausing, for C and C++.
 *
 * There is nothing to link. Each call looks for the preloaded library once, and does nothing if
 * it is not there.
 */
#ifndef MPITAP_H
#define MPITAP_H

#include <dlfcn.h>

#define MPITAP_INLINE static __inline__ __attribute__((always_inline, unused))

/* The barrier keeps the call from becoming a jump, which would lose the caller's line. */
#define MPITAP_FORWARD(function, parameters, arguments)                              \
    do {                                                                             \
        static void* found = &found;                                                 \
        void* address = __atomic_load_n(&found, __ATOMIC_RELAXED);                   \
        if (__builtin_expect(address == &found, 0)) {                                \
            address = dlsym((void*)0, function); /* NOLINT(modernize-use-nullptr) */ \
            (void)dlerror();                                                         \
            __atomic_store_n(&found, address, __ATOMIC_RELAXED);                     \
        }                                                                            \
        if (address) {                                                               \
            void(*call) parameters;                                                  \
            __builtin_memcpy(&call, &address, sizeof call);                          \
            call arguments;                                                          \
            __asm__ __volatile__("");                                                \
        }                                                                            \
    } while (0)

/* Regions nest, per thread, and may begin before MPI_Init. Names are copied. */
MPITAP_INLINE void mpitap_region_begin(const char* name) {
    MPITAP_FORWARD("mpitap_region_begin", (const char*), (name));
}

MPITAP_INLINE void mpitap_region_end(const char* name) {
    MPITAP_FORWARD("mpitap_region_end", (const char*), (name));
}

/* Adds to a counter of the innermost region. "flops", "bytes" and "points" give rates. */
MPITAP_INLINE void mpitap_count(const char* name, double amount) {
    MPITAP_FORWARD("mpitap_count", (const char*, double), (name, amount));
}

/* Describes this instance of the innermost region, such as the size of its problem. */
MPITAP_INLINE void mpitap_parameter(const char* name, double value) {
    MPITAP_FORWARD("mpitap_parameter", (const char*, double), (name, value));
}

/* Pauses this rank. Pauses nest: it records again once each has had its resume. */
MPITAP_INLINE void mpitap_pause(void) { MPITAP_FORWARD("mpitap_pause", (void), ()); }

MPITAP_INLINE void mpitap_resume(void) { MPITAP_FORWARD("mpitap_resume", (void), ()); }

#ifdef __cplusplus
namespace mpitap {

/// A region that ends with its scope. `name` need not outlive the constructor.
class Region {
public:
    __attribute__((always_inline)) explicit Region(const char* name) {
        MPITAP_FORWARD("mpitap_scope_begin", (const char*, const char**), (name, &name_));
    }
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    __attribute__((always_inline)) ~Region() { mpitap_region_end(name_); }

private:
    const char* name_ = nullptr;  // a copy that the library keeps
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

#undef MPITAP_FORWARD
#undef MPITAP_INLINE

#endif
