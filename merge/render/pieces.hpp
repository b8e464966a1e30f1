// Formatting is most of the cost of a dump or an export, so all cores share it.
#pragma once

#include <tbb/task_group.h>

#include <array>
#include <functional>
#include <new>
#include <string_view>
#include <vector>

#include "merge/render/buffer.hpp"

namespace mpitap::render {

using Write = std::function<void(std::string_view)>;

/// Output as a list of small tasks that each append some of it.
class Pieces {
public:
    explicit Pieces(const Write& write) : write_(write) {}
    Pieces(const Pieces&) = delete;
    Pieces& operator=(const Pieces&) = delete;
    ~Pieces() noexcept;

    /// `format(Buffer&)` runs on any thread, by the next flush().
    template <typename Format>
    void add(const Format& format) {
        static_assert(sizeof format <= sizeof(Task::closure) &&
                      std::is_trivially_copyable_v<Format>);
        if (count_ == tasks_in_piece) {
            start_piece();
        }
        Task& task = pieces_[started_].tasks[count_++];
        new (&task.closure) Format(format);
        task.run = [](const void* closure, Buffer& out) {
            (*static_cast<const Format*>(closure))(out);
        };
    }

    /// Runs the tasks, and writes their output in order.
    void flush();

private:
    struct Task {
        void (*run)(const void* closure, Buffer& out);
        std::array<std::uint64_t, 9> closure;
    };

    /// Their output stays in the core's cache until it is written.
    static constexpr std::size_t tasks_in_piece = 512;

    struct alignas(64) Piece {
        std::array<Task, tasks_in_piece> tasks;
        Buffer bytes;
    };

    void start_piece();
    void write_started();

    const Write& write_;
    std::vector<Piece> pieces_ = std::vector<Piece>(64);
    std::size_t started_ = 0;
    std::size_t count_ = 0;  // of tasks in the piece after those
    tbb::task_group running_;
};

}  // namespace mpitap::render
