// The processes that share one command: this one alone, or the ranks of an MPI job.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/file.hpp"
#include "core/support/message.hpp"
#include "core/support/pipeline.hpp"

namespace mpitap::inline support {

/// As it is, this process alone. All workers make the same calls in the same order, except
/// write(), and one call at a time. Failures are system errors.
class Workers {
public:
    Workers() = default;
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    virtual ~Workers() = default;

    [[nodiscard]] virtual std::size_t size() const { return 1; }
    [[nodiscard]] virtual std::size_t worker() const { return 0; }
    [[nodiscard]] bool leads() const { return worker() == 0; }

    /// Replaces the others' bytes with the leader's.
    virtual void broadcast(std::string& /*bytes*/) {}
    /// Every worker's bytes.
    virtual std::vector<std::string> share(std::string bytes) { return {std::move(bytes)}; }
    /// The leader visits the bytes of each of the others, one at a time.
    virtual void gather(std::string_view /*bytes*/,
                        const std::function<void(std::string_view)>& /*visit*/) {}

    /// The file exists.
    virtual void open(const std::string& path) { file_ = File(path, O_WRONLY); }
    virtual void write(std::uint64_t offset, std::string_view bytes) { file_.write(offset, bytes); }
    /// Afterwards every worker can read all that any wrote.
    virtual void close() { file_.close(); }

    /// After a failure, ends every worker with this exit status, since the others would wait for
    /// ever. Returns if there are no others.
    virtual void give_up(int /*status*/) {}

private:
    File file_;
};

/// For work that is not shared.
inline Workers& alone() {
    static Workers workers;
    return workers;
}

/// Gives every worker the leader's value.
template <typename Value>
void tell(Value& value, Workers& workers) {
    if (workers.size() > 1) {
        std::string bytes = workers.leads() ? packed(value) : "";
        workers.broadcast(bytes);
        if (!workers.leads()) {
            value = unpacked<Value>(bytes);
        }
    }
}

struct TaskResult {
    std::string message;  // for every worker
    Sequel sequel{};      // runs on its own worker, once the earlier tasks' messages have been read
};

/// Deals tasks 0 to count - 1 to the threads of all workers. Every worker reads every task's
/// message, in order.
inline void deal_tasks(Workers& workers, std::string_view activity, std::size_t count,
                       const std::function<TaskResult(std::size_t)>& task,
                       const std::function<void(std::size_t, std::string_view)>& read = {},
                       Backlog backlog = Backlog::few) {
    const std::size_t size = workers.size();
    pipeline(
        workers.leads() ? activity : "", (count + size - 1) / size,
        [&](std::size_t round) {
            const std::size_t first = round * size;
            const std::size_t own = first + workers.worker();
            return [&, first, own, result = own < count ? task(own) : TaskResult()]() mutable {
                const std::vector<std::string> messages = workers.share(std::move(result.message));
                for (std::size_t each = first; each < std::min(first + size, count); ++each) {
                    if (each == own && result.sequel) {
                        result.sequel();
                    }
                    if (read) {
                        read(each, messages[each - first]);
                    }
                }
            };
        },
        backlog);
}

}  // namespace mpitap::inline support
