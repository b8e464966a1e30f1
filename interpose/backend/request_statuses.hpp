// Open MPI's MPI_Waitall judges a request that has already failed by whether statuses are ignored:
// one way it calls the error handler and the other way it succeeds, and releases differ in which.
// So such a call must keep MPI_STATUSES_IGNORE, and the statuses are read from the requests.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/backend/queries.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

#if defined(OPEN_MPI) && !defined(MPI_ABI_VERSION)

inline constexpr bool waitall_depends_on_statuses = true;

/// Two neighbouring members of ompi_request_t, in releases 3 to 5.
struct RequestState {
    MPI_Status status;
    std::uintptr_t completion;

    [[nodiscard]] bool is_complete() const { return completion == 1; }
};

/// It depends on how Open MPI was configured; 0 if it was not found.
inline std::size_t state_offset = 0;

inline const RequestState& state_of(Handle request) {
    return *reinterpret_cast<const RequestState*>(request + state_offset);
}

/// Once MPI has started, MPI_REQUEST_NULL is a complete request with an empty status.
inline void locate_statuses() {
    constexpr std::size_t furthest = 160;
    for (state_offset = furthest; state_offset > 0; state_offset -= alignof(RequestState)) {
        const RequestState& state = state_of(handle_of(mpi->null_request));
        if (state.is_complete() && state.status.MPI_SOURCE < 0 &&
            state.status.MPI_TAG == MPI_ANY_TAG && state.status.MPI_ERROR == MPI_SUCCESS) {
            return;
        }
    }
}

inline bool has_failed(Handle request) {
    const RequestState& state = state_of(request);
    return state.status.MPI_ERROR != MPI_SUCCESS && state.is_complete() && state_offset != 0;
}

/// The status that MPI_Waitall would give at once.
inline MPI_Status status_of(Handle request) {
    MPI_Status status = state_of(request).status;
    if (!state_of(request).is_complete()) {
        status.MPI_ERROR = MPI_ERR_PENDING;
    }
    return status;
}

#else

inline constexpr bool waitall_depends_on_statuses = false;

inline void locate_statuses() {}
bool has_failed(Handle request);
MPI_Status status_of(Handle request);

#endif

}  // namespace mpitap::backend::MPITAP_FAMILY
