#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/storage/vector_file.hpp"
#include "interpose/buffer/stream.hpp"
#include "interpose/handles/handle_table.hpp"

namespace mpitap::recorder {

using buffer::Stream;

/// The record of one poll that keeps failing. See `storage::poll_in_flight` for the order of
/// stores.
struct Fold {
    Record* record;
    std::uint32_t site;
    Call call;
    std::size_t key_offset;
    std::size_t key_bytes;

    void begin_poll(std::int64_t start) const {
        record->request = static_cast<std::uint64_t>(start);
        __atomic_store_n(&record->sent_bytes, record->repeats() | storage::poll_in_flight,
                         __ATOMIC_RELEASE);
    }

    void count_poll(std::int64_t start, std::int64_t end) const {
        record->received_bytes += end - start;
        record->end = end;
        settle(1);
    }

    /// The poll has an event of its own now.
    void drop_poll() const { settle(0); }

private:
    void settle(std::int64_t polls) const {
        __atomic_store_n(&record->sent_bytes,
                         (record->repeats() & ~storage::poll_in_flight) + polls, __ATOMIC_RELEASE);
        __atomic_store_n(&record->request, no_request, __ATOMIC_RELEASE);
    }
};

/// The folds of a run of failed polls. Any other event ends the run, at no cost to that event.
/// A key is whatever tells one set of polled things from another.
class Folds {
public:
    const Fold* find(const Stream& stream, std::uint32_t site, Call call, std::string_view key) {
        if (!continues(stream)) {
            return nullptr;
        }
        // Programs poll in rounds.
        latest_ = latest_ + 1 < folds_.size() ? latest_ + 1 : 0;
        return matches(folds_[latest_], site, call, key) ? &folds_[latest_]
                                                         : search(site, call, key);
    }

    /// Makes the open event at `head`, which is the stream's last, the first poll of a fold.
    void start(const Stream& stream, Record* head, std::int64_t end, std::string_view key);

    /// The fold whose next poll is inside MPI, or null.
    [[nodiscard]] const Fold* in_flight(const Stream& stream) const {
        const bool is_polling = continues(stream) && latest_ < folds_.size() &&
                                (folds_[latest_].record->repeats() & storage::poll_in_flight) != 0;
        return is_polling ? &folds_[latest_] : nullptr;
    }

    [[nodiscard]] std::string_view key_of(const Fold& fold) const {
        return {keys_.data() + fold.key_offset, fold.key_bytes};
    }

    /// The records of the run that is going on.
    [[nodiscard]] std::size_t records(const Stream& stream) const {
        return continues(stream) ? static_cast<std::size_t>(stream.cursor() - folds_[0].record) : 0;
    }

private:
    [[nodiscard]] bool continues(const Stream& stream) const {
        return &stream == stream_ && stream.position() == position_;
    }

    [[nodiscard]] bool matches(const Fold& fold, std::uint32_t site, Call call,
                               std::string_view key) const {
        return fold.site == site && fold.call == call && fold.key_bytes == key.size() &&
               std::memcmp(keys_.data() + fold.key_offset, key.data(), key.size()) == 0;
    }

    const Fold* search(std::uint32_t site, Call call, std::string_view key);

    const Stream* stream_ = nullptr;
    std::uint64_t position_ = 0;
    std::size_t latest_ = 0;
    std::vector<Fold> folds_;
    std::string keys_;
    handles::HandleMap<std::size_t> by_hash_;  // of all but the first few
};

}  // namespace mpitap::recorder
