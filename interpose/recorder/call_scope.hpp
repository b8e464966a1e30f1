#pragma once

#include "interpose/buffer/clock.hpp"
#include "interpose/recorder/abandoned_calls.hpp"
#include "interpose/recorder/admission.hpp"

namespace mpitap::recorder {

/// One call's way through the recorder, which holds its event while that is open. False if the
/// call is none of the trace's business.
///
/// It lives in registers: every member is inline, and slow paths are given values, never `this`.
class CallScope {
public:
    MPITAP_HOT CallScope(Call call, const void* return_address, Category category) : call_(call) {
        const Admission admission = admit(call, return_address, category);
        context_ = admission.context;
        site_ = admission.site;
        paused_ = admission.mode == Mode::counted;
        if (context_ != nullptr) [[likely]] {
            context_->open_call = __builtin_dwarf_cfa();
            context_->call = call;
        }
    }

    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;

    /// The context is still ours if an error handler has thrown, or the tracer has failed.
    MPITAP_HOT ~CallScope() {
        if (context_ != nullptr) [[unlikely]] {
            abandon_call(*context_);
        }
    }

    explicit operator bool() const { return context_ != nullptr; }

    [[nodiscard]] Thread& thread() const { return context_->thread; }
    [[nodiscard]] CallContext& context() const { return *context_; }
    [[nodiscard]] bool is_paused() const { return paused_; }
    [[nodiscard]] MPITAP_HOT std::int64_t now() const {
        return paused_ ? 0 : buffer::clock::ticks();
    }

    // Before prepare():
    void become(Call call) { call_ = call; }
    void record_despite_pause() { paused_ = false; }

    /// Null for a temporary of the Fortran layer, whose address says nothing about the request.
    [[nodiscard]] MPITAP_HOT const void* program_variable(const void* address) const {
        return address < context_->fortran_stack && address >= context_->open_call ? nullptr
                                                                                   : address;
    }

    /// Starts on the head record, with room for that many parts after it.
    MPITAP_HOT Record& prepare(std::size_t parts = 0) {
        if (!stream().has_room(1 + parts)) [[unlikely]] {
            make_room(*context_, stream(), 1 + parts);
        }
        head_ = new (stream().cursor()) Record(context_->blank_head);
        head_->site = site_;
        head_->call = call_;
        end_ = head_ + 1;
        return *head_;
    }

    [[nodiscard]] Record& head() const { return *head_; }

    // Within the room that was asked for.
    MPITAP_HOT Record& add_part(const Record& part) { return *new (end_++) Record(part); }
    template <Part part>
    MPITAP_HOT Record& add_part() {
        static constexpr Record blank{.part = part};
        return add_part(blank);
    }
    void clear_parts() { end_ = head_ + 1; }

    /// For parts that are known only after the call.
    MPITAP_HOT void make_room_for_parts(std::size_t parts) {
        const auto records = static_cast<std::size_t>(end_ - head_);
        stream().resize_last(end_);
        head_ = (Lock(), stream().widen(head_, records + parts));
        published_ = end_ = head_ + records;
    }

    /// From here on the event is in the trace, as a call that has not returned.
    MPITAP_HOT void begin(std::int64_t start) {
        head_->start = start;
        stream().publish(published_ = end_);
    }

    MPITAP_HOT void finish(std::int64_t end, bool has_failed = false) {
        if (end_ != published_) [[unlikely]] {
            stream().resize_last(end_);
        }
        __atomic_store_n(&head_->end, end, __ATOMIC_RELEASE);
        if (paused_ || has_failed || context_->writes_through) [[unlikely]] {
            follow_up(*context_, {head_, end_}, paused_);
        }
        leave();
    }

    /// An event without duration.
    MPITAP_HOT void mark() {
        const std::int64_t instant = now();
        begin(instant);
        finish(instant);
    }

    // A poll either repeats a fold, or is an ordinary event that may then start one.

    /// Whether an equal poll has just failed. If this one succeeds it will have that many parts.
    MPITAP_HOT bool find_fold(std::string_view key, std::size_t parts) {
        fold_ = stream().has_room(1 + parts) ? context_->folds.find(stream(), site_, call_, key)
                                             : nullptr;
        return fold_ != nullptr;
    }

    [[nodiscard]] const Fold& fold() const { return *fold_; }
    MPITAP_HOT void drop_fold() { std::exchange(fold_, nullptr)->drop_poll(); }

    MPITAP_HOT void repeat_fold(std::int64_t start, std::int64_t end) {
        fold_->count_poll(start, end);
        leave();
    }

    MPITAP_HOT void start_fold(std::string_view key, std::int64_t end) {
        context_->folds.start(stream(), head_, end, key);
        leave();
    }

    /// Frees the context for the next call.
    MPITAP_HOT void leave() { std::exchange(context_, nullptr)->open_call = nullptr; }

private:
    [[nodiscard]] MPITAP_HOT Stream& stream() const {
        if (paused_) [[unlikely]] {
            asm volatile("");  // keeps the branch: stores to a selected address hold up later loads
            return context_->discarding;
        }
        return context_->recording;
    }

    [[gnu::cold]] static void make_room(CallContext& context, Stream& stream, std::size_t records);
    static void follow_up(CallContext& context, std::span<const Record> event,
                          bool paused) noexcept;

    CallContext* context_;
    Record* head_ = nullptr;
    Record* end_ = nullptr;
    Record* published_ = nullptr;  // the end that the stream knows
    const Fold* fold_ = nullptr;
    std::uint32_t site_;
    Call call_;
    bool paused_;
};

}  // namespace mpitap::recorder
