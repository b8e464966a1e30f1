// Temporary data that is written in one order and read in another. Tasks add entries to numbered
// buckets, in bounded memory; afterwards any worker can read any bucket.
#pragma once

#include <tsl/robin_map.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/storage/numbers.hpp"
#include "core/support/file.hpp"
#include "core/support/hash.hpp"

namespace mpitap::storage {

/// What one task added to one bucket between two writes.
struct Fragment {
    std::uint64_t bucket = 0;
    std::uint64_t offset = 0;
    std::uint32_t bytes = 0;
    std::uint32_t worker = 0;
    std::uint64_t checksum = 0;
};

/// One file for each worker. Failures are system errors.
class Spill {
public:
    Spill(std::string path, std::size_t worker, std::size_t workers);

    /// On any thread. Returns the offset in this worker's file.
    std::uint64_t append(std::string_view bytes);
    [[nodiscard]] std::uint32_t worker() const { return worker_; }

    /// On every worker, those of every task, in the order of the tasks.
    void add(std::span<const Fragment> fragments);
    /// Ends the writing. Read only once every worker has done this.
    void seal();

    /// On any thread. The bytes are followed by `longest_entry_bytes` more.
    std::string_view read(const Fragment& fragment, std::string& buffer) const;
    /// Visits the bucket's fragments in the order in which they were added.
    void read(std::uint64_t bucket, std::string& buffer,
              const std::function<void(NumberReader)>& visit) const;

    /// Gives back the disk space. Call it only once no worker reads any more.
    void remove();

private:
    [[nodiscard]] std::string path_of(std::size_t worker) const;

    std::string path_;
    std::uint32_t worker_;
    File own_;
    std::atomic<std::uint64_t> size_ = 0;
    std::vector<Fragment> fragments_;
    mutable std::mutex opening_;
    mutable std::vector<File> files_;
};

/// One task's side of a Spill. Entries are coded against a `Context` that each fragment starts
/// anew.
template <typename Context>
class SpillWriter {
public:
    struct Bucket : Context {
        std::uint64_t key = 0;
        NumberWriter numbers;
    };

    explicit SpillWriter(Spill& spill) : spill_(spill) {}

    /// Valid until generation() changes.
    Bucket& operator[](std::uint64_t number) {
        Bucket*& bucket = index_[number];
        if (bucket == nullptr) {
            bucket = &buckets_.emplace_back();
            bucket->key = number;
        }
        return *bucket;
    }

    [[nodiscard]] std::uint32_t generation() const { return generation_; }

    /// After each entry.
    void count_entry() {
        if (++entries_ == most_entries) [[unlikely]] {
            write();
        }
    }

    std::vector<Fragment> finish() {
        write();
        return std::move(fragments_);
    }

private:
    static constexpr std::size_t most_entries = 1U << 18U;

    [[gnu::noinline]] void write() {
        const std::size_t first = fragments_.size();
        bytes_.clear();
        for (const Bucket& bucket : buckets_) {
            const std::string_view own = bucket.numbers.view();
            fragments_.push_back({bucket.key, bytes_.size(), static_cast<std::uint32_t>(own.size()),
                                  spill_.worker(), hash_bytes(own)});
            bytes_.append(own);
        }
        const std::uint64_t offset = spill_.append(bytes_);
        for (Fragment& fragment : std::span(fragments_).subspan(first)) {
            fragment.offset += offset;
        }
        index_.clear();
        buckets_.clear();
        entries_ = 0;
        ++generation_;
    }

    Spill& spill_;
    tsl::robin_map<std::uint64_t, Bucket*, IntegerHash> index_;
    std::deque<Bucket> buckets_;
    std::vector<Fragment> fragments_;
    std::string bytes_;
    std::size_t entries_ = 0;
    std::uint32_t generation_ = 1;
};

}  // namespace mpitap::storage
