#pragma once

#include <cerrno>

namespace mpitap::front {

/// Hides the tracer's use of the dynamic loader. Every dl* function clears the pending message of
/// dlerror() and frees one that was delivered, so the program's is set aside meanwhile.
class [[gnu::visibility("default")]] SavedErrorState {
public:
    SavedErrorState();
    SavedErrorState(const SavedErrorState&) = delete;
    SavedErrorState& operator=(const SavedErrorState&) = delete;
    ~SavedErrorState();

private:
    int errno_ = errno;
    void* message_ = nullptr;
};

}  // namespace mpitap::front
