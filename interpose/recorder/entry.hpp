#pragma once

#include "interpose/recorder/clock.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap {

/// What decides whether a call is recorded.
enum class Concern : std::uint8_t {
    call,
    local_call,
    annotation,
    milestone,  // the start and end of MPI, a pause, a resume: recorded even when calls are not
};

/// One call's way through the recorder: it finds the thread, lane and site, and then holds the
/// event while it is open. False if the call is none of the trace's business.
class Entry {
public:
    [[gnu::always_inline]] Entry(Call call, const void* return_address, Concern concern)
        : thread_(mpitap_note.thread), caller_(return_address), call_(call) {
        if (thread_ != nullptr &&
            thread_->epoch == Recorder::epoch.load(std::memory_order_relaxed) &&
            thread_->outermost.open_call == nullptr) [[likely]] {
            const auto found = thread_->sites.callers.find(handle_of(return_address));
            if (found != thread_->sites.callers.end() && found->second.site != no_site) [[likely]] {
                occupy(thread_->outermost, found->second.site, concern);
                return;
            }
        }
        enter_slowly(return_address, concern);
    }

    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    [[gnu::always_inline]] ~Entry() {
        if (lane_ != nullptr) [[unlikely]] {
            abandon();
        }
    }

    explicit operator bool() const { return lane_ != nullptr; }

    [[nodiscard]] Thread& thread() const { return *thread_; }
    [[nodiscard]] Lane& lane() const { return *lane_; }
    [[nodiscard]] Call call() const { return call_; }
    /// Whose line the call is at, which for Fortran is not our own caller.
    [[nodiscard]] const void* caller() const { return caller_; }
    [[nodiscard]] bool is_paused() const { return paused_; }
    [[nodiscard]] std::int64_t now() const { return paused_ ? 0 : clock::ticks(); }

    // Before prepare():
    void become(Call call) { call_ = call; }
    void record_despite_pause() {
        paused_ = false;
        stream_ = &lane_->recording;
    }

    /// Null for a temporary of the Fortran layer, whose address says nothing about the request.
    [[nodiscard]] const void* program_variable(const void* address) const {
        return address > this && address < fortran_stack_ ? nullptr : address;
    }

    /// Starts on the head record, with room for that many parts after it.
    [[gnu::always_inline]] Record& prepare(std::size_t parts = 0) {
        if (!stream_->has_room(1 + parts)) [[unlikely]] {
            make_room(1 + parts);
        }
        head_ = stream_->cursor();
        end_ = head_ + 1;
        *head_ = {.end = never,
                  .site = site_,
                  .call = call_,
                  .flags = lane_->depth > 0 ? flags::nested : std::uint8_t{0}};
        return *head_;
    }

    [[nodiscard]] Record& head() const { return *head_; }
    /// Within the room that was asked for.
    Record& add_part(const Record& part) { return *end_++ = part; }
    void clear_parts() { end_ = head_ + 1; }
    /// For parts that are known only after the call.
    void make_room_for_parts(std::size_t parts);

    /// From here on the event is in the trace, as a call that has not returned.
    [[gnu::always_inline]] void begin(std::int64_t start) {
        head_->start = start;
        stream_->publish(end_);
        is_open_ = true;
    }

    [[gnu::always_inline]] void finish(std::int64_t end) {
        stream_->resize_last(end_);
        __atomic_store_n(&head_->end, end, __ATOMIC_RELEASE);
        is_open_ = false;
        if (paused_ || thread_->writes_through || head_->failure != Failure::none) [[unlikely]] {
            follow_up();
        }
        leave();
    }

    /// An event without duration.
    void mark() {
        const std::int64_t instant = now();
        begin(instant);
        finish(instant);
    }

    // A poll either repeats a fold, or is an ordinary event that may then start one.

    /// Whether an equal poll has just failed. If this one succeeds it will have that many parts.
    [[gnu::always_inline]] bool find_fold(std::string_view key, std::size_t parts) {
        fold_ = lane_->folds.find(*stream_, site_, call_, key);
        if (!stream_->has_room(1 + parts)) [[unlikely]] {
            fold_ = nullptr;
        }
        return fold_ != nullptr;
    }

    [[nodiscard]] const Fold& fold() const { return *fold_; }
    void drop_fold() { std::exchange(fold_, nullptr)->drop_poll(); }

    void repeat_fold(std::int64_t start, std::int64_t end) {
        fold_->count_poll(start, end);
        leave();
    }

    void start_fold(std::string_view key, std::int64_t end) {
        is_open_ = false;
        lane_->folds.start(*stream_, head_, end, key);
        leave();
    }

    /// Serializes this lane's events now. No event may be open.
    void flush() const;

    /// Frees the lane for the next call.
    void leave() { std::exchange(lane_, nullptr)->open_call = nullptr; }

private:
    [[gnu::always_inline]] void occupy(Lane& lane, std::uint32_t site, Concern concern) {
        const Mode mode = mode_for(concern);
        if (mode != Mode::ignored) {
            lane.open_call = this;
            lane.call = call_;
            lane_ = &lane;
            site_ = site;
            paused_ = mode == Mode::counted;
            stream_ = paused_ ? &lane.discarding : &lane.recording;
        }
    }

    [[nodiscard]] Mode mode_for(Concern concern) const {
        switch (concern) {
            case Concern::call:
                return thread_->calls;
            case Concern::local_call:
                return thread_->local_calls;
            case Concern::annotation:
                return thread_->annotations;
            default:
                return Mode::recorded;
        }
    }

    void enter_slowly(const void* return_address, Concern concern);
    void choose_lane_and_site(const void* return_address, Concern concern);
    const void* take_fortran_caller();
    void make_room(std::size_t records);
    void follow_up();
    void abandon();

    Thread* thread_;
    const void* caller_;
    Lane* lane_ = nullptr;
    Stream* stream_ = nullptr;
    Record* head_ = nullptr;
    Record* end_ = nullptr;
    const Fold* fold_ = nullptr;
    const void* fortran_stack_ = nullptr;
    std::uint32_t site_ = no_site;
    Call call_;
    bool paused_ = false;
    bool is_open_ = false;
};

}  // namespace mpitap
