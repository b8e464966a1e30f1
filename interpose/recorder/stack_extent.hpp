#pragma once

#include <cstdint>

namespace mpitap::recorder {

/// The stack that the system gave the calling thread, as opposed to those of its fibres.
class StackExtent {
public:
    bool holds(const void* address);

private:
    std::uintptr_t bottom_ = 0;
    std::uintptr_t top_ = 0;  // 0 until it is needed, since asking reads /proc
};

}  // namespace mpitap::recorder
