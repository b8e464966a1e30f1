// What the tracer remembers about the program's MPI handles. None of it needs mpi.h.
#pragma once

#include <atomic>

#include "interpose/handles/comm_table.hpp"
#include "interpose/handles/request_table.hpp"

namespace mpitap::handles {

/// What each MPI_Start of a persistent request posts.
struct Persistent {
    Record started;
    Posting posting;
};

/// A message that a matched probe has taken.
struct Envelope {
    std::uint32_t comm = no_comm;
    std::int32_t peer = absent;
    std::int32_t tag = absent;
};

/// Shared by all threads.
struct SharedHandles {
    CommTable comms;
    HandleTable<std::int64_t> type_sizes;
    HandleTable<Persistent> persistent;
    HandleTable<Envelope> messages;
};

/// Never destroyed: a static destructor may still call MPI.
inline SharedHandles& shared = *new SharedHandles;

/// One thread's part.
struct ThreadHandles {
    HandleTable<Persistent>::Cache persistent;
    HandleTable<std::int64_t>::Cache type_sizes;
    CommTable::Cache comms;
    RequestTable requests;

    /// Unique within the rank. Threads take numbers in batches, so as not to share a counter.
    std::uint64_t new_request() {
        constexpr std::uint64_t batch = 1024;
        static std::atomic<std::uint64_t> taken = 0;
        if (last_request_ % batch == 0) [[unlikely]] {
            last_request_ = taken.fetch_add(batch, std::memory_order_relaxed);
        }
        return ++last_request_;
    }

private:
    std::uint64_t last_request_ = 0;
};

}  // namespace mpitap::handles
