// Numbered operations on their way to the join. All that can match each other go to one bucket.
#pragma once

#include <vector>

#include "core/matching/channel.hpp"
#include "core/matching/link.hpp"
#include "core/model/job.hpp"
#include "core/storage/spill.hpp"

namespace mpitap::matching {

/// An operation's end of a message, or its part in a collective. Times are its host's ticks
/// until the join.
struct Endpoint {
    enum Flag : std::uint8_t {
        completed = 1,    // at `end`
        open = 2,         // the trace does not show its end
        deferred = 4,     // a non-blocking send, which has `returned` and `resumed`
        doubtful = 8,     // it has a place in its channel, but not a known one
        overlapped = 16,  // likewise, because of another thread
        sends_data = 32,
        receives_data = 64,
    };

    /// What seldom changes from one operation of a channel to the next.
    struct Traits {
        std::uint32_t site = no_site;
        std::uint32_t thread = 0;
        std::int32_t root = absent;
        Call call = Call::flush;
        Side side = Side::local;
        std::uint8_t flags = 0;

        bool operator==(const Traits&) const = default;
    };

    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t returned = 0;  // the end of its posting
    std::int64_t resumed = 0;   // the start of the call that ended it
    std::uint64_t number = 0;   // among the operations of its rank
    std::uint64_t ordinal = 0;
    Traits traits;
    std::int32_t rank = 0;
    std::uint32_t source = 0;  // see Bucket

    // From the join.
    static constexpr std::uint32_t none = ~std::uint32_t{0};
    std::uint32_t partner = none;
    Match match = Match::needless;
    bool is_loose_end = false;
    bool is_in_open_collective = false;  // only of a loose end

    [[nodiscard]] bool is(unsigned flag) const { return (traits.flags & flag) != 0; }
};

/// Which bucket holds what. Nearby ranks and tags at about the same time share one, so that a task
/// reads from and writes to few.
class Buckets {
public:
    /// `records` are all of the job's, and a bucket gets about `share` of them.
    Buckets(const Job& job, std::uint64_t records, std::uint64_t share);

    [[nodiscard]] std::uint64_t size() const { return size_; }
    /// The operations of a channel stay together in blocks of 2 to the power of this.
    [[nodiscard]] unsigned block_shift(const Channel& channel) const;
    [[nodiscard]] std::uint64_t of(const Channel& channel, std::uint64_t block) const;

private:
    const Job& job_;
    std::uint64_t size_;
    unsigned message_shift_;
};

class EndpointWriter {
    struct Context {
        std::int64_t start = 0;
        std::uint64_t number = 0;
        std::uint32_t sources = 0;
    };

public:
    /// One rank's end of one channel.
    class Source {
    public:
        std::uint64_t ordinal = 0;  // of its next operation

        /// Operations that are not written took these places.
        void skip(std::uint64_t count) {
            ordinal += count;
            generation_ = 0;
        }

    private:
        friend class EndpointWriter;

        storage::SpillWriter<Context>::Bucket* bucket_ = nullptr;
        std::uint64_t block_end_ = 0;
        std::uint32_t generation_ = 0;
        std::uint32_t number_ = 0;
        Endpoint::Traits traits_;
    };

    EndpointWriter(const Buckets& buckets, storage::Spill& spill)
        : buckets_(buckets), spill_(spill) {}

    /// Gives the endpoint the source's next ordinal. That of a probe stays free for the receive.
    void write(const Channel& channel, Source& source, const Endpoint& endpoint);
    std::vector<storage::Fragment> finish() { return spill_.finish(); }

private:
    std::uint8_t* introduce(const Channel& channel, Source& source, std::int32_t rank);

    const Buckets& buckets_;
    storage::SpillWriter<Context> spill_;
};

[[gnu::always_inline]] inline void EndpointWriter::write(const Channel& channel, Source& source,
                                                         const Endpoint& endpoint) {
    std::uint8_t* out = nullptr;
    bool has_traits = true;
    if (source.generation_ != spill_.generation() || source.ordinal >= source.block_end_)
        [[unlikely]] {
        out = introduce(channel, source, endpoint.rank);
    } else {
        has_traits = endpoint.traits != source.traits_;
        out = source.bucket_->numbers.reserve();
        storage::packing::put_jittery(out, 2UL * source.number_ + (has_traits ? 1 : 0));
    }
    if (has_traits) {
        source.traits_ = endpoint.traits;
        out = std::copy_n(reinterpret_cast<const std::uint8_t*>(&source.traits_),
                          sizeof source.traits_, out);
    }
    auto& bucket = *source.bucket_;
    storage::put_change(out, endpoint.number, std::exchange(bucket.number, endpoint.number));
    storage::put_change(out, endpoint.start, std::exchange(bucket.start, endpoint.start));
    if (endpoint.is(Endpoint::completed)) {
        storage::put_change(out, endpoint.end, endpoint.start);
    }
    if (endpoint.is(Endpoint::deferred)) {
        storage::put_change(out, endpoint.returned, endpoint.start);
        storage::put_change(out, endpoint.resumed, endpoint.start);
    }
    bucket.numbers.commit(out);
    source.ordinal += endpoint.traits.side == Side::probe ? 0 : 1;
    spill_.count_entry();
}

/// The contents of one bucket, each rank's in order.
struct Bucket {
    /// Endpoints of one rank on one channel, with ordinals in one block.
    struct Source {
        Channel channel;
        std::int32_t rank = 0;
        std::uint64_t first_ordinal = 0;
        std::uint64_t ordinal = 0;  // after its last, unless that is a probe
        Endpoint::Traits traits;
    };

    std::vector<Source> sources;
    std::vector<Endpoint> endpoints;

    void read(const storage::Spill& spill, std::uint64_t bucket);

private:
    void read_fragment(storage::NumberReader reader);

    std::string buffer_;
};

}  // namespace mpitap::matching
