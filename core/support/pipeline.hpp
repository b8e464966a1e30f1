// The one use of threads.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace mpitap::inline support {

/// Runs `work` with that many threads for its pipelines; 0 is one for each core, up to 16.
void with_threads(int threads, const std::function<void()>& work);

std::size_t thread_count();
/// Of the calling thread, below thread_count().
std::size_t thread_index();

/// What is left of a step for when all earlier steps are done. It may be empty.
using Sequel = std::function<void()>;

/// How many sequels may be waiting. Few, if they hold much memory; any, if steps differ in length.
enum class Backlog : bool { few, any };

/// Calls `step` for 0 to count - 1 on all threads, and their sequels one at a time and in order.
/// An `activity` has its progress shown.
void pipeline(std::string_view activity, std::size_t count,
              const std::function<Sequel(std::size_t)>& step, Backlog backlog = Backlog::few);

/// What each thread keeps from one step of a pipeline to its next.
template <typename Value>
class ThreadLocal {
public:
    /// The arguments make the calling thread's value, if it has none yet.
    template <typename... Arguments>
    Value& own(Arguments&&... arguments) {
        std::optional<Value>& value = slots_[thread_index()].value;
        return value ? *value : value.emplace(std::forward<Arguments>(arguments)...);
    }

    /// Visits each value, and frees it.
    template <typename Visit>
    void drain(const Visit& visit) {
        for (Slot& slot : slots_) {
            if (slot.value) {
                visit(*slot.value);
                slot.value.reset();
            }
        }
    }

private:
    struct alignas(64) Slot {
        std::optional<Value> value;
    };

    std::vector<Slot> slots_ = std::vector<Slot>(thread_count());
};

}  // namespace mpitap::inline support
