// One family's mpi.h, and all that the back end asks of its library. The back end is compiled once
// for each family, in the namespace MPITAP_FAMILY, and links no MPI.
#pragma once

#include <stddef.h>  // before mpi.h includes them inside our namespace
#include <stdint.h>

#include <array>
#include <type_traits>

#include "core/model/record.hpp"
#include "interpose/backend/families.hpp"

namespace mpitap::backend {

// Hidden by mpi.h's declaration, for each function that it has.
struct Undeclared {};
#define MPITAP_CALL(name, fortran, kind, arguments) extern Undeclared PMPI_##name;
#include "core/model/calls.def"
#undef MPITAP_CALL

namespace MPITAP_FAMILY {

#define MPICH_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#define OMPI_WANT_MPI_INTERFACE_WARNING 0
#include MPITAP_MPI_HEADER

#ifdef OPEN_MPI
#include "interpose/backend/openmpi5.hpp"
// Its predefined handles are addresses in the library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(find_variable(#global))
#endif

#define MPITAP_FUNCTION(name) \
    decltype(&PMPI_##name) name = reinterpret_cast<decltype(name)>(find_function("PMPI_" #name))

/// Made once the process is known to hold this family.
struct Api {
    MPITAP_FUNCTION(Cart_shift);
    MPITAP_FUNCTION(Cartdim_get);
    MPITAP_FUNCTION(Comm_group);
    MPITAP_FUNCTION(Comm_rank);
    MPITAP_FUNCTION(Comm_remote_group);
    MPITAP_FUNCTION(Comm_test_inter);
    MPITAP_FUNCTION(Dist_graph_neighbors);
    MPITAP_FUNCTION(Dist_graph_neighbors_count);
    MPITAP_FUNCTION(Error_class);
    MPITAP_FUNCTION(Get_elements_x);
    MPITAP_FUNCTION(Graph_neighbors);
    MPITAP_FUNCTION(Graph_neighbors_count);
    MPITAP_FUNCTION(Group_free);
    MPITAP_FUNCTION(Group_from_session_pset);
    MPITAP_FUNCTION(Group_rank);
    MPITAP_FUNCTION(Group_size);
    MPITAP_FUNCTION(Group_translate_ranks);
    MPITAP_FUNCTION(Query_thread);
    MPITAP_FUNCTION(Test_cancelled);
    MPITAP_FUNCTION(Topo_test);
    MPITAP_FUNCTION(Type_size_x);

    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Comm null_comm = MPI_COMM_NULL;
    MPI_Datatype byte = MPI_BYTE;
    MPI_Datatype null_type = MPI_DATATYPE_NULL;
    MPI_Request null_request = MPI_REQUEST_NULL;
    MPI_Message message_from_nobody = MPI_MESSAGE_NO_PROC;
    MPI_Op no_op = MPI_NO_OP;

#define MPITAP_LISTED(name) name,
    decltype(std::array{MPITAP_OPS(MPITAP_LISTED)}) ops{MPITAP_OPS(MPITAP_LISTED)};
    static constexpr std::array error_classes =
        std::to_array<int>({MPITAP_ERROR_CLASSES(MPITAP_LISTED)});
#undef MPITAP_LISTED
};

#undef MPITAP_FUNCTION

inline const Api* mpi = nullptr;

// Reading a status through MPI would cost as much as recording the call. Its layout is part of
// each family's binary interface, as is the way that an error code holds its class.
#if defined(MPI_ABI_VERSION)

inline std::int64_t bytes_in(const MPI_Status& status) {
    MPI_Count bytes = absent;
    mpi->Get_elements_x(&status, mpi->byte, &bytes);
    return bytes;
}

inline bool was_cancelled(const MPI_Status& status) {
    int cancelled = 0;
    mpi->Test_cancelled(&status, &cancelled);
    return cancelled != 0;
}

inline int class_of(int code) {
    mpi->Error_class(code, &code);
    return code;
}

#elif defined(OPEN_MPI)

inline std::int64_t bytes_in(const MPI_Status& status) {
    return static_cast<std::int64_t>(status._ucount);
}

inline bool was_cancelled(const MPI_Status& status) { return status._cancelled != 0; }

inline int class_of(int code) { return code; }

#else

inline std::int64_t bytes_in(const MPI_Status& status) {
    const std::int64_t high = static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1U;
    return high << 32U | static_cast<std::uint32_t>(status.count_lo);
}

inline bool was_cancelled(const MPI_Status& status) {
    return (status.count_hi_and_cancelled & 1) != 0;
}

inline int class_of(int code) {
    constexpr int class_bits = 0x7f;
    constexpr int added_by_program = 0x40000000;
    return code & (class_bits | added_by_program);
}

#endif

#ifdef OPEN_MPI
inline constexpr bool isendrecv_fills_status = true;
#else
inline constexpr bool isendrecv_fills_status = false;
#endif

inline std::int32_t peer_of(int rank) {
    if (rank >= 0) [[likely]] {
        return rank;
    }
    switch (rank) {
        case MPI_ANY_SOURCE:
            return any;
        case MPI_PROC_NULL:
            return proc_null;
        case MPI_ROOT:
            return own_root;
        default:
            return unknown_peer;
    }
}

inline std::int32_t tag_of(int tag) {
    if (tag >= 0) [[likely]] {
        return tag;
    }
    return tag == MPI_ANY_TAG ? any : absent;
}

inline Op op_of(MPI_Op op) {
    for (std::size_t position = 0; position < mpi->ops.size(); ++position) {
        if (mpi->ops[position] == op) {
            return static_cast<Op>(static_cast<std::size_t>(Op::first_predefined) + position);
        }
    }
    return Op::user;
}

/// Fills in what a receive or a probe found.
inline void read_status(const MPI_Status& status, Record& into) {
    into.peer = peer_of(status.MPI_SOURCE);
    into.tag = tag_of(status.MPI_TAG);
    into.received_bytes = bytes_in(status);
}

}  // namespace MPITAP_FAMILY
}  // namespace mpitap::backend
