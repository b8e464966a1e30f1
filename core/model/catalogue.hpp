// What each call is, derived from calls.def at compile time.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace mpitap::inline model {

/// What a call does. Its blocking, non-blocking, persistent and large-count forms share a kind.
/// The predicates of CallInfo rely on this order.
enum class Kind : std::uint8_t {
    flush,  // the tracer serializing its vector
    pause,
    resume,
    region_begin,
    region_end,
    counter,
    parameter,

    init,
    finalize,
    abort,
    control,  // MPI_Pcontrol

    send,
    receive,
    send_receive,
    probe,
    matched_probe,    // takes the message ...
    matched_receive,  // ... and this only fetches it

    wait,
    test,
    start,
    request_query,   // asks without completing: Request_get_status, Parrived
    request_update,  // Pready, Grequest_complete
    cancel,
    request_free,

    barrier,
    broadcast,
    scatter,
    gather,
    reduce,
    all_gather,
    all_to_all,
    all_reduce,
    reduce_scatter,
    scan,
    exclusive_scan,
    neighbor_gather,
    neighbor_all_to_all,

    comm_dup,
    comm_create,    // collective over its parent
    window_create,  // likewise
    file_open,      // likewise
    comm_join,      // its members have no common parent
    object_free,

    one_sided,
    window_fence,
    window_sync,

    file_read,
    file_write,
    file_control,

    other,
    local,  // recorded only at MPITAP_LEVEL=all
};

namespace roles {

/// What an argument means to the tracer. Parameter names differ between MPIs; positions do not.
enum Role : std::uint8_t {
    _,  // nothing
    count,
    type,
    partitions,
    send_buffer,  // only where MPI_IN_PLACE changes which counts are significant
    send_count,
    send_counts,
    send_type,
    send_types,
    receive_buffer,
    receive_count,
    receive_counts,
    receive_type,
    receive_types,
    compare_buffer,
    peer,
    tag,
    source,  // of a Sendrecv's receiving half
    receive_tag,
    root,
    op,
    comm,
    window,
    file,
    group,
    session,
    message,
    new_request,
    persistent_request,
    request,   // by value
    requests,  // one, or `request_count` of them
    request_count,
    flag,  // makes the call a poll
    index,
    done_count,
    indices,
    status,
    statuses,
    created,
    freed_comm,
    freed_window,
    freed_file,
    committed_type,
    freed_type,
    name,
    code,
};

constexpr std::uint64_t mask(std::initializer_list<Role> list) {
    std::uint64_t bits = 0;
    for (const Role role : list) {
        bits |= std::uint64_t{1} << role;
    }
    return bits;
}

}  // namespace roles

using roles::Role;

/// A call's number in trace files. The tracer's own events come first, with room for more.
enum class Call : std::uint16_t {
    flush,
    pause,
    resume,
    region_begin,
    region_end,
    counter,
    parameter,
    last_reserved = 31,
#define MPITAP_CALL(name, fortran, kind, arguments) name,
#include "core/model/calls.def"
#undef MPITAP_CALL
    end,
};

inline constexpr std::size_t call_count = static_cast<std::size_t>(Call::end);
inline constexpr std::size_t first_mpi_call = static_cast<std::size_t>(Call::last_reserved) + 1;

struct CallInfo {
    std::string_view name = "mpitap_reserved";
    Kind kind = Kind::flush;
    std::uint64_t role_mask = 0;

    [[nodiscard]] constexpr bool has(Role role) const { return (role_mask >> role & 1U) != 0; }

    [[nodiscard]] constexpr bool is_mpi() const { return kind >= Kind::init; }
    [[nodiscard]] constexpr bool starts_or_ends() const {
        return between(Kind::init, Kind::finalize);
    }
    [[nodiscard]] constexpr bool is_point_to_point() const {
        return between(Kind::send, Kind::matched_receive);
    }
    [[nodiscard]] constexpr bool is_probe() const {
        return between(Kind::probe, Kind::matched_probe);
    }
    /// Barriers and the collectives that move data; not the creation of communicators.
    [[nodiscard]] constexpr bool is_collective() const {
        return between(Kind::barrier, Kind::neighbor_all_to_all);
    }
    [[nodiscard]] constexpr bool is_neighborhood() const {
        return between(Kind::neighbor_gather, Kind::neighbor_all_to_all);
    }
    [[nodiscard]] constexpr bool creates_from_parent() const {
        return between(Kind::comm_dup, Kind::file_open);
    }
    /// Takes a place in the order of collectives on its communicator.
    [[nodiscard]] constexpr bool is_ordered_on_comm() const {
        return between(Kind::barrier, Kind::file_open) && !is_persistent();
    }
    /// Starts, finalizes or aborts MPI.
    [[nodiscard]] constexpr bool is_lifecycle() const { return between(Kind::init, Kind::abort); }
    /// Waits, tests, starts, cancels or otherwise acts on existing requests.
    [[nodiscard]] constexpr bool acts_on_requests() const {
        return between(Kind::wait, Kind::request_free);
    }
    /// Creates or frees a communicator, window or file.
    [[nodiscard]] constexpr bool creates_or_frees() const {
        return between(Kind::comm_dup, Kind::object_free);
    }
    /// Accesses or synchronizes a window.
    [[nodiscard]] constexpr bool is_one_sided() const {
        return between(Kind::one_sided, Kind::window_sync);
    }
    [[nodiscard]] constexpr bool is_file_access() const {
        return between(Kind::file_read, Kind::file_control) || kind == Kind::file_open;
    }
    [[nodiscard]] constexpr bool is_nonblocking() const { return has(roles::new_request); }
    /// Only describes an operation; MPI_Start posts it.
    [[nodiscard]] constexpr bool is_persistent() const { return has(roles::persistent_request); }
    [[nodiscard]] constexpr bool is_partitioned() const { return has(roles::partitions); }
    /// Returns as soon as any one of its requests completes.
    [[nodiscard]] constexpr bool completes_any() const {
        return has(roles::index) || has(roles::indices);
    }

private:
    [[nodiscard]] constexpr bool between(Kind first, Kind last) const {
        return kind >= first && kind <= last;
    }
};

#define MPITAP_UNPARENTHESIZE(...) __VA_ARGS__

namespace roles {

inline constexpr std::array<CallInfo, call_count> catalogue = [] {
    std::array<CallInfo, call_count> all{{{"mpitap_flush", Kind::flush},
                                          {"mpitap_pause", Kind::pause},
                                          {"mpitap_resume", Kind::resume},
                                          {"mpitap_region_begin", Kind::region_begin},
                                          {"mpitap_region_end", Kind::region_end},
                                          {"mpitap_count", Kind::counter},
                                          {"mpitap_parameter", Kind::parameter}}};
#define MPITAP_CALL(call, fortran, kind, arguments)                        \
    all[static_cast<std::size_t>(Call::call)] = {"MPI_" #call, Kind::kind, \
                                                 mask({MPITAP_UNPARENTHESIZE arguments})};
#include "core/model/calls.def"
#undef MPITAP_CALL
    return all;
}();

}  // namespace roles

constexpr const CallInfo& info(Call call) {
    return roles::catalogue[static_cast<std::size_t>(call)];
}

/// Finds a call by its name in any letter case, with or without "MPI_".
std::optional<Call> find_call(std::string_view name);

// The lists below number what differs between MPIs. Positions are in trace files: add at the end.
// clang-format off
#define MPITAP_OPS(X) \
    X(MPI_SUM) X(MPI_PROD) X(MPI_MAX) X(MPI_MIN) X(MPI_MAXLOC) X(MPI_MINLOC) X(MPI_LAND) \
    X(MPI_BAND) X(MPI_LOR) X(MPI_BOR) X(MPI_LXOR) X(MPI_BXOR) X(MPI_REPLACE) X(MPI_NO_OP)

#define MPITAP_ERROR_CLASSES(X) \
    X(MPI_ERR_OTHER) X(MPI_ERR_BUFFER) X(MPI_ERR_COUNT) X(MPI_ERR_TYPE) X(MPI_ERR_TAG) \
    X(MPI_ERR_COMM) X(MPI_ERR_RANK) X(MPI_ERR_REQUEST) X(MPI_ERR_ROOT) X(MPI_ERR_GROUP) \
    X(MPI_ERR_OP) X(MPI_ERR_TOPOLOGY) X(MPI_ERR_DIMS) X(MPI_ERR_ARG) X(MPI_ERR_UNKNOWN) \
    X(MPI_ERR_TRUNCATE) X(MPI_ERR_INTERN) X(MPI_ERR_IN_STATUS) X(MPI_ERR_PENDING) \
    X(MPI_ERR_ACCESS) X(MPI_ERR_AMODE) X(MPI_ERR_ASSERT) X(MPI_ERR_BAD_FILE) X(MPI_ERR_BASE) \
    X(MPI_ERR_CONVERSION) X(MPI_ERR_DISP) X(MPI_ERR_DUP_DATAREP) X(MPI_ERR_FILE_EXISTS) \
    X(MPI_ERR_FILE_IN_USE) X(MPI_ERR_FILE) X(MPI_ERR_INFO_KEY) X(MPI_ERR_INFO_NOKEY) \
    X(MPI_ERR_INFO_VALUE) X(MPI_ERR_INFO) X(MPI_ERR_IO) X(MPI_ERR_KEYVAL) X(MPI_ERR_LOCKTYPE) \
    X(MPI_ERR_NAME) X(MPI_ERR_NO_MEM) X(MPI_ERR_NOT_SAME) X(MPI_ERR_NO_SPACE) \
    X(MPI_ERR_NO_SUCH_FILE) X(MPI_ERR_PORT) X(MPI_ERR_QUOTA) X(MPI_ERR_READ_ONLY) \
    X(MPI_ERR_RMA_CONFLICT) X(MPI_ERR_RMA_SYNC) X(MPI_ERR_SERVICE) X(MPI_ERR_SIZE) \
    X(MPI_ERR_SPAWN) X(MPI_ERR_UNSUPPORTED_DATAREP) X(MPI_ERR_UNSUPPORTED_OPERATION) \
    X(MPI_ERR_WIN) X(MPI_ERR_RMA_RANGE) X(MPI_ERR_RMA_ATTACH) X(MPI_ERR_RMA_FLAVOR) \
    X(MPI_ERR_RMA_SHARED)
// clang-format on

/// A reduction: none, the program's own, or 2 + its position in MPITAP_OPS.
enum class Op : std::uint8_t { none, user, first_predefined };

/// How a call failed: not, by an exception or a longjmp out of it, or 2 + the position of its
/// class in MPITAP_ERROR_CLASSES. Other classes count as MPI_ERR_OTHER.
enum class Failure : std::uint8_t { none, exception, first_class };

std::string_view name_of(Op op);
std::string_view name_of(Failure failure);

}  // namespace mpitap::inline model
