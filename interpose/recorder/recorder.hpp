#pragma once

#include <pthread.h>

#include <atomic>
#include <exception>
#include <memory>
#include <vector>

#include "core/model/settings.hpp"
#include "interpose/recorder/thread.hpp"

namespace mpitap::recorder {

/// The state of this rank's recording, from its first event to the process's exit.
class Recorder {
public:
    /// Rises whenever threads must copy the state again, so a call checks just one number.
    static inline std::atomic<std::uint64_t> epoch = 1;

    /// Never destroyed: a static destructor may still call MPI.
    static Recorder& instance();

    [[nodiscard]] const Settings& settings() const { return settings_; }
    Sites& sites() { return sites_; }
    /// Exists once any thread is attached.
    buffer::RankWriter& writer() { return *writer_; }
    [[nodiscard]] Thread* first_thread() const { return threads_.load(std::memory_order_acquire); }
    [[nodiscard]] bool is_alive() const { return state_ == State::recording; }
    [[nodiscard]] bool has_stopped() const { return state_ == State::stopped; }
    /// Whether ordinary MPI calls may yet be recorded.
    [[nodiscard]] bool wants_calls() const {
        return is_alive() && selected_ && settings_.level != Level::regions;
    }

    /// This thread's state, brought up to date; null if it cannot record. The first call of all
    /// starts the files.
    Thread* attach();
    CallContext& add_inner_context(CallContext& outer);
    /// Null past the limit of threads.
    Thread* add_fibre(Thread& thread);

    void set_paused(bool paused);
    void library_unloaded();

    /// MPI is about to start, which makes a forked child a rank with files of its own.
    void prepare_to_join();
    /// MPI, or one more session, has started. Only the first membership counts.
    void join(Membership membership, bool is_concurrent);
    /// MPI, or one session, has ended.
    void leave();
    /// Serializes what this thread has finished.
    void note_termination(Termination termination);

    /// Puts in the trace, now or once there is one, a sentence about what it lacks.
    void note_trouble(const std::string& sentence);
    /// A call came while its thread was inside the tracer. Safe in a signal handler.
    void note_interruption();
    /// Tells the user, for a process that has no trace to put it in.
    void warn(const std::string& topic, const std::string& sentence) const;
    /// Stops recording for good.
    void fail(const std::exception& cause) noexcept;

private:
    enum class State : std::uint8_t {
        recording,
        stopped,        // by a failure; only how the process ends is still noted
        child_of_rank,  // forked once MPI had started
    };

    struct Fork;

    Recorder();

    /// An exit or a fork from a signal handler may have interrupted the tracer itself.
    [[nodiscard]] bool may_act() const { return is_alive() && !mpitap_thread.inside_tracer; }
    void start_files();
    void watch_forks();
    void continue_in_child(const Fork& fork);
    Thread* adopt_thread();
    void retire_thread(Thread& thread);
    void copy_state(Thread& thread) const;
    /// Returns whether the vector holds nothing more.
    bool write_all_threads();
    void close();

    std::vector<std::string> bad_settings_;
    std::vector<std::string> early_troubles_;
    Settings settings_;
    Sites sites_;
    std::unique_ptr<buffer::RankWriter> writer_;
    std::unique_ptr<buffer::StaticVector> vector_;

    std::atomic<State> state_ = State::recording;
    std::atomic<bool> was_interrupted_ = false;
    std::atomic<bool> selected_ = true;
    bool paused_;
    int open_sessions_ = 0;  // MPI_Init counts as one
    bool finalized_ = false;
    bool aborted_ = false;
    bool exiting_ = false;
    std::uint64_t unloads_ = 0;

    pthread_key_t exit_key_{};
    std::atomic<Thread*> threads_ = nullptr;
    std::vector<Thread*> idle_threads_;
    std::uint32_t threads_made_ = 0;
    std::uint32_t threads_seen_ = 0;

    friend void close_at_exit();
};

/// Runs the tracer's own work, whose failure must not reach the program. Returns whether it ran.
template <typename Work>
MPITAP_HOT bool shielded(Work work) {
    try {
        work();
        return true;
    } catch (const std::exception& cause) {
        Recorder::instance().fail(cause);
        return false;
    }
}

}  // namespace mpitap::recorder
