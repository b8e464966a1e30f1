#include "merge/engine/links.hpp"

#include "core/matching/link_codec.hpp"

namespace mpitap::engine {
namespace {

using matching::Endpoint;
using matching::Link;

/// A message may lie still from the return of its Isend until its sender next waits.
bool lay_unattended(const Endpoint& send, const Endpoint& receive) {
    return send.is(Endpoint::deferred) && receive.is(Endpoint::completed) &&
           send.resumed < receive.end &&
           send.resumed - send.returned > (receive.end - send.start) / 2;
}

Link link_of(const Endpoint& own, std::span<const Endpoint> endpoints) {
    Link link{.ordinal = own.ordinal,
              .match = own.match,
              .flags = static_cast<std::uint8_t>(
                  (own.is_loose_end ? Link::loose_end : 0) |
                  (own.is_in_open_collective ? Link::open_collective : 0))};
    if (own.partner != Endpoint::none) {
        const Endpoint& partner = endpoints[own.partner];
        link.lag_ns = std::min(partner.start - own.start, limits::latest_ns - 1);
        link.rank_offset = partner.rank - own.rank;
        link.thread = partner.traits.thread;
        link.site = partner.traits.site;
        const bool is_buffered =
            own.is(Endpoint::deferred) && own.is(Endpoint::completed) && own.end <= partner.start;
        link.flags |= Link::has_partner | (is_buffered ? Link::buffered : 0) |
                      (lay_unattended(partner, own) ? Link::unattended : 0);
    }
    return link;
}

}  // namespace

void LinkWriter::write(std::span<const Endpoint> endpoints) {
    storage::SpillWriter<Context>::Bucket* bucket = nullptr;
    std::uint32_t generation = 0;
    std::uint32_t group = 0;
    Window slice{0, 0};
    for (const Endpoint& endpoint : endpoints) {
        if (endpoint.start < slice.from_ns || endpoint.start >= slice.to_ns ||
            tiling_.group_of(endpoint.rank) != group || generation != spill_.generation())
            [[unlikely]] {
            const std::size_t number = outline_.slice_at(endpoint.start);
            slice = outline_.slice(number);
            group = tiling_.group_of(endpoint.rank);
            bucket = &spill_[pair_key(group, number)];
            generation = spill_.generation();
        }
        const Link link = link_of(endpoint, endpoints);
        std::uint8_t* out = bucket->numbers.reserve();
        // Mostly it is the same rank's next operation, or nearly.
        const bool changes_rank = endpoint.rank != bucket->rank;
        storage::packing::put_jittery(
            out, storage::packing::zigzag_difference(endpoint.number, bucket->number) * 2 +
                     (changes_rank ? 1 : 0));
        if (changes_rank) {
            storage::put_change(out, endpoint.rank, std::exchange(bucket->rank, endpoint.rank));
        }
        matching::put_link(link, bucket->link, out, out);
        bucket->numbers.commit(out);
        bucket->number = endpoint.number;
        bucket->link = link;
        spill_.count_entry();
    }
}

void read_links(const storage::Spill& spill, std::uint32_t group, std::uint32_t slice,
                std::int32_t first_rank, std::span<RankLinks> ranks, std::string& buffer) {
    for (RankLinks& rank : ranks) {
        rank.links.clear();
    }
    spill.read(pair_key(group, slice), buffer, [&](storage::NumberReader reader) {
        LinkWriter::Context last;
        for (std::uint8_t* in = reader.next; in < reader.end;) {
            const std::uint64_t head = storage::packing::take_jittery(in);
            last.number = storage::packing::add_zigzag(last.number, head / 2);
            if (head % 2 != 0) {
                last.rank = storage::take_change(in, last.rank);
            }
            matching::take_link(last.link, in, in);
            RankLinks& rank = ranks[last.rank - first_rank];
            const std::uint64_t place = last.number - rank.first;
            if (place >= rank.links.size()) [[unlikely]] {
                rank.links.resize(place + place / 4 + 16);
            }
            rank.links[place] = last.link;
        }
    });
}

}  // namespace mpitap::engine
