#include "core/support/pipeline.hpp"

#include <malloc.h>
#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "core/support/progress.hpp"

namespace mpitap::inline support {

void with_threads(int threads, const std::function<void()>& work) {
    // Each step needs the memory that the last one freed, and fresh pages cost a tenth of the time.
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    // NOLINTEND(concurrency-mt-unsafe)
    // Each thread takes memory, and a login node is shared.
    constexpr int most_by_default = 16;
    tbb::task_arena(
        std::min(threads > 0 ? threads : most_by_default, tbb::info::default_concurrency()))
        .execute(work);
    progress.clear();
}

std::size_t thread_count() { return tbb::this_task_arena::max_concurrency(); }

std::size_t thread_index() { return std::max(tbb::this_task_arena::current_thread_index(), 0); }

void pipeline(std::string_view activity, std::size_t count,
              const std::function<Sequel(std::size_t)>& step, Backlog backlog) {
    std::size_t started = 0;
    std::size_t finished = 0;
    const auto next = [&](tbb::flow_control& control) {
        if (started == count) {
            control.stop();
        }
        return started++;
    };
    const auto finish = [&](const Sequel& sequel) {
        if (sequel) {
            sequel();
        }
        if (!activity.empty()) {
            progress.show(activity, static_cast<double>(++finished) / static_cast<double>(count));
        }
    };
    tbb::parallel_pipeline(
        backlog == Backlog::any ? count + 1 : thread_count() + (thread_count() + 1) / 2,
        tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, next) &
            tbb::make_filter<std::size_t, Sequel>(tbb::filter_mode::parallel, step) &
            tbb::make_filter<Sequel, void>(tbb::filter_mode::serial_in_order, finish));
}

}  // namespace mpitap::inline support
