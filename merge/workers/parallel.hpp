// The merge's only use of threads.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace mpitap::workers {

/// Runs `work` with that many threads for the loops below; 0 is one for each core, up to 16.
void with_threads(int threads, const std::function<void()>& work);

/// Calls `step` for 0 to count - 1 in any order, and shows the progress of `task`.
void in_parallel(std::string_view task, std::size_t count,
                 const std::function<void(std::size_t)>& step);

/// Likewise, but each step returns a sequel. Those are called one at a time and in order, and only
/// a few for each thread are kept waiting.
void in_parallel_then_in_order(std::string_view task, std::size_t count,
                               const std::function<std::function<void()>(std::size_t)>& step);

}  // namespace mpitap::workers
