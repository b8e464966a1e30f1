#pragma once

#include <climits>

#include "interpose/backend/operation.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

/// A collective's bytes are what this rank's significant buffers hold, its own block included and
/// MPI_IN_PLACE counted as if not in place. The other arguments may be junk, and are never read.
template <typename Arguments>
class Collective : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        const CommInfo* place = this->object();
        head.comm = Base::id_of(place);
        if constexpr (call.has(role::op)) {
            head.op = op_of(get<role::op>(arguments_));
        }
        if constexpr (call.has(role::root)) {
            head.peer = peer_of(get<role::root>(arguments_));
        }
        if constexpr (call.kind != Kind::barrier) {
            if (place != nullptr) {
                const Flow flow = flow_at(*place, head.peer);
                head.sent_bytes = flow.sent;
                head.received_bytes = flow.received;
            }
        }
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if constexpr (call.is_persistent()) {
            if (result == MPI_SUCCESS) {
                head.tag = handles::shared.comms.count_persistent_collective(head.comm);
            }
        }
    }

private:
    struct Flow {
        std::int64_t sent;
        std::int64_t received;
    };

    MPITAP_HOT Flow flow_at(const CommInfo& place, std::int32_t root) {
        constexpr Kind kind = call.kind;
        // In an inter-communicator the root only collects or hands out, and its group idles.
        const bool is_root = place.is_inter() ? root == own_root : root == place.rank;
        const bool takes_part = !place.is_inter() || root >= 0;
        if constexpr (kind == Kind::broadcast) {
            const std::int64_t bytes = is_root || takes_part ? sent(0, 1) : 0;
            return is_root ? Flow{bytes, 0} : Flow{0, bytes};
        } else if constexpr (kind == Kind::reduce) {
            const std::int64_t bytes = is_root || takes_part ? sent(0, 1) : 0;
            return {takes_part ? bytes : 0, is_root ? bytes : 0};
        } else if constexpr (kind == Kind::gather) {
            return {takes_part ? own_block_sent(place) : 0,
                    is_root ? received(0, place.peers()) : 0};
        } else if constexpr (kind == Kind::scatter) {
            return {is_root ? sent(0, place.peers()) : 0,
                    takes_part ? own_block_received(place) : 0};
        } else if constexpr (kind == Kind::all_gather) {
            return {own_block_sent(place), received(0, place.peers())};
        } else if constexpr (kind == Kind::all_to_all) {
            const std::int64_t bytes = received(0, place.peers());
            return {
                get<role::send_buffer>(arguments_) == MPI_IN_PLACE ? bytes : sent(0, place.peers()),
                bytes};
        } else if constexpr (kind == Kind::reduce_scatter) {
            return {received(0, place.size), received(place.rank, 1)};
        } else if constexpr (call.is_neighborhood()) {
            if (place.with_null_neighbors != nullptr) {
                return flow_at_border(*place.with_null_neighbors);
            }
            const int blocks = kind == Kind::neighbor_gather ? std::min(place.destinations, 1)
                                                             : place.destinations;
            return {sent(0, blocks), received(0, place.sources)};
        } else {
            const std::int64_t bytes = sent(0, 1);
            return {bytes, kind == Kind::exclusive_scan && place.rank == 0 ? 0 : bytes};
        }
    }

    /// The buffers have a block for MPI_PROC_NULL too, but nothing moves there.
    MPITAP_HOT Flow flow_at_border(const CommLayout& layout) {
        constexpr int most_sent = call.kind == Kind::neighbor_gather ? 1 : INT_MAX;
        return {
            bytes_with(layout.destinations, most_sent, [&](int block) { return sent(block, 1); }),
            bytes_with(layout.sources, INT_MAX, [&](int block) { return received(block, 1); })};
    }

    template <typename BytesOfBlock>
    MPITAP_HOT static std::int64_t bytes_with(const std::vector<std::int32_t>& neighbors,
                                              int most_blocks, BytesOfBlock bytes_of_block) {
        std::int64_t total = 0;
        for (int block = 0; block < std::ssize(neighbors) && most_blocks > 0; ++block) {
            if (neighbors[block] != proc_null) {
                const std::int64_t bytes = bytes_of_block(block);
                if (bytes < 0 || __builtin_add_overflow(total, bytes, &total)) {
                    return absent;
                }
                --most_blocks;
            }
        }
        return total;
    }

    MPITAP_HOT std::int64_t own_block_sent(const CommInfo& place) {
        return get<role::send_buffer>(arguments_) == MPI_IN_PLACE
                   ? in_place(place, [&] { return received(place.rank, 1); })
                   : sent(0, 1);
    }

    MPITAP_HOT std::int64_t own_block_received(const CommInfo& place) {
        return get<role::receive_buffer>(arguments_) == MPI_IN_PLACE
                   ? in_place(place, [&] { return sent(place.rank, 1); })
                   : received(0, 1);
    }

    /// Where MPI_IN_PLACE is not allowed, the other side's arguments need not be valid.
    template <typename OtherSide>
    MPITAP_HOT std::int64_t in_place(const CommInfo& place, OtherSide other_side) {
        bool is_allowed = !place.is_inter();
        if constexpr (call.has(role::root)) {
            is_allowed = is_allowed && get<role::root>(arguments_) == place.rank;
        }
        return is_allowed ? other_side() : absent;
    }

    MPITAP_HOT std::int64_t sent(int first, int blocks) {
        return bytes_in_blocks(
            first_of<role::send_counts, role::send_count, role::count>(arguments_),
            first_of<role::send_types, role::send_type, role::type>(arguments_), first, blocks);
    }

    MPITAP_HOT std::int64_t received(int first, int blocks) {
        return bytes_in_blocks(
            first_of<role::receive_counts, role::receive_count>(arguments_),
            first_of<role::receive_types, role::receive_type, role::type>(arguments_), first,
            blocks);
    }

    /// Counts and types are each one for all blocks, or an array.
    template <typename Counts, typename Types>
    MPITAP_HOT std::int64_t bytes_in_blocks(Counts counts, Types types, int first, int blocks) {
        constexpr bool has_types = !std::is_same_v<Types, MPI_Datatype>;
        if constexpr (!std::is_pointer_v<Counts>) {
            return lookup_.bytes(Lookup::product(counts, blocks), types);
        } else {
            if (blocks > 0 && (counts == nullptr || (has_types && types == Types{}))) {
                return absent;
            }
            std::int64_t total = 0;
            for (int block = first; block < first + blocks; ++block) {
                std::int64_t amount = counts[block];
                if constexpr (has_types) {
                    amount = lookup_.bytes(amount, types[block]);
                }
                if (amount < 0 || __builtin_add_overflow(total, amount, &total)) {
                    return absent;
                }
            }
            if constexpr (has_types) {
                return total;
            } else {
                return lookup_.bytes(total, types);
            }
        }
    }
};

}  // namespace mpitap::backend::MPITAP_FAMILY
