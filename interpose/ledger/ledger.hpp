// What the tracer remembers about the program's MPI handles. None of it needs mpi.h.
#pragma once

#include <span>

#include "interpose/ledger/objects.hpp"
#include "interpose/ledger/requests.hpp"
#include "interpose/ledger/skipped.hpp"

namespace mpitap {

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
struct Ledger {
    Objects objects;
    HandleTable<std::int64_t> type_sizes;
    HandleTable<Persistent> persistent;
    HandleTable<Envelope> messages;
};

/// Never destroyed: a static destructor may still call MPI.
inline Ledger& ledger = *new Ledger;

/// One thread's part.
struct ThreadLedger {
    RequestTable requests;
    Objects::Cache places;
    HandleTable<std::int64_t>::Cache type_sizes;
    HandleTable<Persistent>::Cache persistent;
    Skipped skipped;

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

}  // namespace mpitap
