#include "interpose/recorder/stack_extent.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>

#include "interpose/front/loaded_object.hpp"

namespace mpitap::recorder {

bool StackExtent::holds(const void* address) {
    if (top_ == 0) {
        const int saved_errno = errno;
        top_ = UINTPTR_MAX;
        if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
            // An unlimited stack is said to reach the heap, which then grows into it.
            constexpr std::size_t most_bytes = std::size_t{1} << 36;
            void* bottom = nullptr;
            std::size_t bytes = 0;
            pthread_attr_getstack(&attributes, &bottom, &bytes);
            pthread_attr_destroy(&attributes);
            top_ = front::address_of(bottom) + bytes;
            bottom_ = top_ - std::min(bytes, most_bytes);
        }
        errno = saved_errno;
    }
    return front::address_of(address) >= bottom_ && front::address_of(address) < top_;
}

}  // namespace mpitap::recorder
