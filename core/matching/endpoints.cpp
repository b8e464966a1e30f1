// An entry is twice its source's number in the fragment, plus one if its traits follow; before the
// traits, a new source's channel, rank and ordinal; then its number and its times.
#include "core/matching/endpoints.hpp"

#include <algorithm>
#include <bit>

namespace mpitap::matching {
namespace {

using storage::put_change;
using storage::take_change;
using storage::packing::put_jittery;
using storage::packing::take_jittery;

constexpr unsigned tile_rank_shift = 5;
constexpr unsigned tile_tag_shift = 6;
/// A block of collectives, or of all the channels of a tile, has about 2^16 operations.
constexpr int tile_shift = 16;

int bits_for(std::size_t count) { return static_cast<int>(std::bit_width(count - 1)); }

template <typename Value>
void take_raw(std::uint8_t*& in, Value& value) {
    std::memcpy(&value, in, sizeof value);
    in += sizeof value;
}

}  // namespace

Buckets::Buckets(const Job& job, std::uint64_t records, std::uint64_t share)
    : job_(job),
      size_(1 + records / share),
      message_shift_(std::min(
          12, tile_shift - 2 * std::min<int>(bits_for(job.ranks.size()), tile_rank_shift))) {}

unsigned Buckets::block_shift(const Channel& channel) const {
    if (channel.type != Channel::Type::collectives) {
        return message_shift_;
    }
    const Comm& comm = job_.comms[channel.comm];
    return std::clamp(tile_shift - bits_for(1UL + comm.members.size() + comm.remote.size()), 0, 12);
}

std::uint64_t Buckets::of(const Channel& channel, std::uint64_t block) const {
    const Channel tile{channel.type, channel.comm, channel.sender >> tile_rank_shift,
                       channel.receiver >> tile_rank_shift, channel.tag >> tile_tag_shift};
    return (tile.hash() % size_ + block) % size_;
}

[[gnu::noinline]] std::uint8_t* EndpointWriter::introduce(const Channel& channel, Source& source,
                                                          std::int32_t rank) {
    const unsigned shift = buckets_.block_shift(channel);
    const std::uint64_t block = source.ordinal >> shift;
    source.bucket_ = &spill_[buckets_.of(channel, block)];
    source.block_end_ = (block + 1) << shift;
    source.generation_ = spill_.generation();
    source.number_ = source.bucket_->sources++;
    std::uint8_t* out = source.bucket_->numbers.reserve();
    put_jittery(out, 2UL * source.number_ + 1);
    put_jittery(out, static_cast<std::uint32_t>(channel.type));
    put_jittery(out, channel.comm + 1U);
    put_jittery(out, rank);
    put_change(out, channel.sender, rank);
    put_change(out, channel.receiver, rank);
    put_change(out, channel.tag, 0);
    put_jittery(out, source.ordinal);
    return out;
}

void Bucket::read(const storage::Spill& spill, std::uint64_t bucket) {
    sources.clear();
    endpoints.clear();
    spill.read(bucket, buffer_, [&](storage::NumberReader in) { read_fragment(in); });
}

void Bucket::read_fragment(storage::NumberReader reader) {
    const std::size_t first_source = sources.size();
    std::uint64_t number = 0;
    std::int64_t start = 0;
    for (std::uint8_t* in = reader.next; in < reader.end;) {
        const std::uint64_t head = take_jittery(in);
        const std::size_t place = first_source + head / 2;
        if (place == sources.size()) [[unlikely]] {
            Source& source = sources.emplace_back();
            source.channel.type = static_cast<Channel::Type>(take_jittery(in));
            source.channel.comm = static_cast<std::uint32_t>(take_jittery(in)) - 1;
            source.rank = static_cast<std::int32_t>(take_jittery(in));
            source.channel.sender = take_change(in, source.rank);
            source.channel.receiver = take_change(in, source.rank);
            source.channel.tag = take_change(in, 0);
            source.first_ordinal = source.ordinal = take_jittery(in);
        }
        Source& source = sources[place];
        if (head % 2 != 0) {
            take_raw(in, source.traits);
        }
        Endpoint& endpoint = endpoints.emplace_back();
        endpoint.traits = source.traits;
        endpoint.rank = source.rank;
        endpoint.source = static_cast<std::uint32_t>(place);
        endpoint.ordinal = source.ordinal;
        source.ordinal += source.traits.side == Side::probe ? 0 : 1;
        endpoint.number = number = take_change(in, number);
        endpoint.start = start = take_change(in, start);
        if (endpoint.is(Endpoint::completed)) {
            endpoint.end = take_change(in, start);
        }
        if (endpoint.is(Endpoint::deferred)) {
            endpoint.returned = take_change(in, start);
            endpoint.resumed = take_change(in, start);
        }
    }
}

}  // namespace mpitap::matching
