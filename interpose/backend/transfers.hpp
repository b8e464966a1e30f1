// Point-to-point, one-sided and file operations.
#pragma once

#include "interpose/backend/operation.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

/// The bytes of the call's one buffer, or of its sending one.
template <typename Arguments>
MPITAP_HOT std::int64_t buffer_bytes(Arguments& arguments, Lookup& lookup) {
    const std::int64_t bytes = lookup.bytes(first_of<role::send_count, role::count>(arguments),
                                            first_of<role::send_type, role::type>(arguments));
    if constexpr (Arguments::call.is_partitioned()) {
        return Lookup::product(bytes, get<role::partitions>(arguments));
    }
    return bytes;
}

/// MPICH reports a source of 0 for a receive from MPI_PROC_NULL.
inline void read_arrival(const MPI_Status& status, Record& receive) {
    if (receive.peer == proc_null) {
        receive.received_bytes = 0;
    } else {
        read_status(status, receive);
    }
}

MPITAP_HOT Posting posting_of_receive(const Record& receive, bool takes_message,
                                      bool has_status = true) {
    const bool is_empty = receive.peer == proc_null;
    return {.expected_bytes = is_empty ? 0 : absent,
            .comm = receive.comm,
            .tag = receive.tag,
            .peer = receive.peer,
            .delivery = has_status && !is_empty ? Delivery::status : Delivery::as_posted,
            .takes_message = takes_message};
}

template <typename Arguments>
class Send : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        Base::describe(head);
        head.tag = tag_of(get<role::tag>(arguments_));
        head.sent_bytes = head.peer == proc_null ? 0 : buffer_bytes(arguments_, lookup_);
    }

    [[nodiscard]] MPITAP_HOT Posting posting(const Record& head) const {
        return {.comm = head.comm, .tag = head.tag, .peer = head.peer};
    }
};

template <typename Arguments>
class SendReceive : public Send<Arguments> {
    using Base = Send<Arguments>;
    using Base::arguments_;
    using Base::scope_;

public:
    using Base::Base;

    [[nodiscard]] std::size_t parts() const { return 1; }

    MPITAP_HOT void describe(Record& head) {
        Base::describe(head);
        Record& half = scope_.template add_part<Part::receive_half>();
        half.peer = peer_of(get<role::source>(arguments_));
        half.tag = tag_of(get<role::receive_tag>(arguments_));
        half.comm = head.comm;
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if constexpr (!Base::call.is_nonblocking()) {
            if (took_message(result)) {
                read_arrival(*get<role::status>(arguments_), (&head)[1]);
            }
        }
    }

    [[nodiscard]] MPITAP_HOT Posting posting(const Record& head) const {
        return posting_of_receive((&head)[1], true, isendrecv_fills_status);
    }
};

/// Receives and probes.
template <typename Arguments>
class Receive : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        Base::describe(head);
        head.tag = tag_of(get<role::tag>(arguments_));
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if constexpr (call.has(role::status)) {
            if (took_message(result)) {
                read_arrival(*get<role::status>(arguments_), head);
            }
        }
        if constexpr (call.kind == Kind::matched_probe) {
            if (result == MPI_SUCCESS && head.peer != proc_null) {
                handles::shared.messages.set(handle_of(*get<role::message>(arguments_)),
                                             {head.comm, head.peer, head.tag});
            }
        }
    }

    MPITAP_HOT Posting posting(const Record& head) {
        if constexpr (call.is_partitioned()) {
            Posting posting = posting_of_receive(head, false, false);
            lookup_.allow_asking();
            posting.expected_bytes = buffer_bytes(arguments_, lookup_);
            return posting;
        } else {
            return posting_of_receive(head, true);
        }
    }

    std::string_view poll_key() {
        key_ = {
            handle_of(get<role::comm>(arguments_)),
            handle_of(get<role::peer>(arguments_)) << 32U | handle_of(get<role::tag>(arguments_))};
        return bytes_of(key_);
    }

private:
    std::array<std::uint64_t, 2> key_;
};

template <typename Arguments>
class MatchedReceive : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        const MPI_Message* message = get<role::message>(arguments_);
        if (message != nullptr && *message == mpi->message_from_nobody) {
            head.peer = proc_null;
        } else if (message != nullptr) {
            const handles::Envelope envelope =
                handles::shared.messages.take(handle_of(*message)).value_or(handles::Envelope{});
            head.comm = envelope.comm;
            head.peer = envelope.peer;
            head.tag = envelope.tag;
        }
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if constexpr (call.has(role::status)) {
            if (took_message(result)) {
                read_arrival(*get<role::status>(arguments_), head);
            }
        }
    }

    [[nodiscard]] MPITAP_HOT Posting posting(const Record& head) const {
        return posting_of_receive(head, false);
    }
};

template <typename Arguments>
class OneSided : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        Base::describe(head);
        const auto bytes = [&](std::int64_t count, MPI_Datatype type) {
            return lookup_.bytes(head.peer == proc_null ? 0 : count, type);
        };
        bool sends = true;
        if constexpr (call.has(role::op)) {
            sends = get<role::op>(arguments_) != mpi->no_op;
        }
        if constexpr (call.has(role::type)) {  // an atomic on one element
            const int elements = call.has(role::compare_buffer) ? 2 : 1;
            head.sent_bytes = bytes(sends ? elements : 0, get<role::type>(arguments_));
            head.received_bytes = bytes(1, get<role::type>(arguments_));
        }
        if constexpr (call.has(role::send_count)) {
            head.sent_bytes = bytes(sends ? get<role::send_count>(arguments_) : 0,
                                    get<role::send_type>(arguments_));
        }
        if constexpr (call.has(role::receive_count)) {
            head.received_bytes =
                bytes(get<role::receive_count>(arguments_), get<role::receive_type>(arguments_));
        }
    }
};

/// MPI_Win_post and MPI_Win_start.
template <typename Arguments>
class GroupEpoch : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void complete(Record& head, int result) {
        if (result != MPI_SUCCESS || head.comm == no_comm) {
            return;
        }
        const RankList window = handles::shared.comms.layout_of(head.comm).members;
        const std::vector<std::int32_t> partners =
            members_of(get<role::group>(arguments_)).expanded();
        const Record partner{
            .comm = head.comm,
            .part = head.call == Call::Win_post ? Part::partner_in : Part::partner_out};
        scope_.make_room_for_parts(partners.size());
        for (const std::int32_t rank : partners) {
            scope_.add_part(partner).peer = rank >= 0 ? window.position_of(rank) : unknown_peer;
        }
    }
};

/// A write's bytes are on the call that starts it, and a read's on the one that ends it.
template <typename Arguments>
class FileTransfer : public Operation<Arguments> {
    MPITAP_OPERATION;

    MPITAP_HOT void describe(Record& head) {
        Base::describe(head);
        if constexpr (call.kind == Kind::file_write && call.has(role::count)) {
            head.sent_bytes = buffer_bytes(arguments_, lookup_);
        }
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if constexpr (call.kind == Kind::file_read && call.has(role::status)) {
            const MPI_Status* status = get<role::status>(arguments_);
            if (result == MPI_SUCCESS && status != nullptr) {
                head.received_bytes = bytes_in(*status);
            }
        }
    }

    [[nodiscard]] MPITAP_HOT Posting posting(const Record& head) const {
        return {
            .comm = head.comm,
            .delivery = call.kind == Kind::file_read ? Delivery::bytes_read : Delivery::nothing};
    }
};

}  // namespace mpitap::backend::MPITAP_FAMILY
