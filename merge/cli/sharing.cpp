#include "merge/cli/sharing.hpp"

#include <chrono>
#include <thread>

#include "core/support/text.hpp"
#include "merge/render/console.hpp"
#include "merge/workers/launched.hpp"

namespace mpitap::cli {
namespace {

/// 0 if none were asked for.
int threads_of(const Arguments& arguments) {
    const auto parse = [](std::string_view text) {
        constexpr std::uint64_t most = 4096;
        return static_cast<int>(parse_whole_number(text, 1, most));
    };
    return arguments.parsed("--jobs", parse).value_or(0);
}

}  // namespace

Option jobs_option() {
    return {"--jobs", "N", "Threads (default: one for each core, up to 16)", Occurs::optionally,
            'j'};
}

Options sharing_options() {
    return {jobs_option(), {"--alone", "", "Do not share the work with a launcher's other ranks"}};
}

void work_alone(const Arguments& arguments, const std::function<void()>& work) {
    with_threads(threads_of(arguments), work);
}

void share_work(const Arguments& arguments, const std::function<void(Workers&)>& work) {
    const int threads = threads_of(arguments);
    const std::unique_ptr<Workers> workers =
        arguments.has("--alone") ? std::make_unique<Workers>() : workers::join_launched_workers();
    try {
        with_threads(threads == 0 && workers->size() > 1 ? 1 : threads, [&] { work(*workers); });
    } catch (const std::exception& error) {
        if (workers->size() > 1) {
            // Most errors are the same on all workers, and the leader's word is enough.
            std::this_thread::sleep_for(std::chrono::seconds(workers->leads() ? 0 : 3));
            render::notice(error.what());
            // A launcher drops the output that it has not yet passed on when the job aborts.
            std::this_thread::sleep_for(std::chrono::milliseconds(500));
            workers->give_up(exit_status::of(error));
        }
        throw;
    }
}

}  // namespace mpitap::cli
