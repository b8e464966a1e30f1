#include "merge/render/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::render {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto progress_interval = std::chrono::milliseconds(500);

bool progress_is_shown = false;

}  // namespace

void write_all(int descriptor, std::string_view name, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(descriptor, text.data(), text.size());
        if (written < 0 && errno != EINTR) {
            throw system_error(fmt::format("cannot write to {}", name));
        }
        text.remove_prefix(written < 0 ? 0 : static_cast<std::size_t>(written));
    }
}

void print(std::string_view text) {
    clear_progress();
    write_all(STDOUT_FILENO, "standard output", text);
}

void notice(std::string_view sentence) {
    clear_progress();
    std::fputs(("mpitap: " + printable(sentence) + "\n").c_str(), stderr);
}

void show_progress(std::string_view task, double fraction) {
    static const bool on_terminal = isatty(STDERR_FILENO) != 0;
    static Clock::time_point due = Clock::now() + progress_interval;
    if (on_terminal && Clock::now() >= due) {
        due = Clock::now() + progress_interval;
        progress_is_shown = true;
        std::fputs(fmt::format("\r{} {:.0f}%\033[K", task, 100 * fraction).c_str(), stderr);
    }
}

void clear_progress() {
    if (progress_is_shown) {
        progress_is_shown = false;
        std::fputs("\r\033[K", stderr);
    }
}

}  // namespace mpitap::render
