#pragma once

#include <pthread.h>

#include <atomic>
#include <cerrno>

#include "interpose/front/contract.hpp"

/// On the path of the usual call.
#define MPITAP_HOT [[gnu::always_inline]] inline

namespace mpitap::buffer {

/// Held on every slow path. It also hides that path from the program: errno is put back, and the
/// thread cannot be cancelled in the middle of a write. Never call the dynamic loader with it: a
/// library's constructor may be waiting for it while holding the loader's own.
class Lock {
public:
    Lock() : errno_(errno), was_inside_(mpitap_thread.inside_tracer) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
        mpitap_thread.inside_tracer = true;
        pthread_mutex_lock(&mutex);
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
        pthread_mutex_unlock(&mutex);
        mpitap_thread.inside_tracer = was_inside_;
        pthread_setcancelstate(cancel_state_, nullptr);
        errno = errno_;
    }

    /// In a forked child, where the thread that held it is gone.
    static void reset() { mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

private:
    static inline pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

    int errno_;
    int cancel_state_ = 0;
    bool was_inside_;
};

/// Guards a thread's own bookkeeping, which others rarely look at. It costs nothing unless the
/// program may be in MPI on two threads at once.
class SpinLock {
public:
    static inline std::atomic<bool> needed = false;

    MPITAP_HOT explicit SpinLock(std::atomic<bool>& held) : held_(held) {
        while (needed.load(std::memory_order_relaxed) &&
               held.exchange(true, std::memory_order_acquire))
            [[unlikely]] { sched_yield(); }
    }
    SpinLock(const SpinLock&) = delete;
    SpinLock& operator=(const SpinLock&) = delete;
    MPITAP_HOT ~SpinLock() { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool>& held_;
};

}  // namespace mpitap::buffer
