#include "merge/workers/parallel.hpp"

#include <malloc.h>
#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "core/support/progress.hpp"

namespace mpitap::workers {
namespace {

using Sequel = std::function<void()>;

void run_pipeline(std::string_view task, std::size_t count, tbb::filter_mode sequel_mode,
                  const std::function<Sequel(std::size_t)>& step) {
    std::size_t started = 0;
    std::size_t finished = 0;
    const auto next = [&](tbb::flow_control& control) {
        if (started == count) {
            control.stop();
        }
        return started++;
    };
    const auto finish = [&](const Sequel& sequel) {
        sequel();
        if (!task.empty()) {
            progress.show(task, static_cast<double>(++finished) / static_cast<double>(count));
        }
    };
    tbb::parallel_pipeline(
        2UL * tbb::this_task_arena::max_concurrency(),
        tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, next) &
            tbb::make_filter<std::size_t, Sequel>(tbb::filter_mode::parallel, step) &
            tbb::make_filter<Sequel, void>(sequel_mode, finish));
}

}  // namespace

void with_threads(int threads, const std::function<void()>& work) {
    // Each slice needs the memory that the last one freed, and fresh pages cost a tenth of the
    // time.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe): no threads yet
    mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
    // Each thread takes memory, and a login node is shared.
    constexpr int most_by_default = 16;
    tbb::task_arena(
        std::min(threads > 0 ? threads : most_by_default, tbb::info::default_concurrency()))
        .execute(work);
    progress.clear();
}

void in_parallel(std::string_view task, std::size_t count,
                 const std::function<void(std::size_t)>& step) {
    run_pipeline(task, count, tbb::filter_mode::serial_out_of_order, [&](std::size_t item) {
        step(item);
        return Sequel([] {});
    });
}

void in_parallel_then_in_order(std::string_view task, std::size_t count,
                               const std::function<Sequel(std::size_t)>& step) {
    run_pipeline(task, count, tbb::filter_mode::serial_in_order, step);
}

}  // namespace mpitap::workers
