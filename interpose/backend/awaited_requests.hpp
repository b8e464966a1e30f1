#pragma once

#include <span>

#include "interpose/backend/operation.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

/// A wait's hold on its requests, by their position in its array.
class AwaitedRequests {
public:
    MPITAP_HOT explicit AwaitedRequests(CallScope& scope) : scope_(scope) {}
    AwaitedRequests(const AwaitedRequests&) = delete;
    AwaitedRequests& operator=(const AwaitedRequests&) = delete;

    MPITAP_HOT ~AwaitedRequests() {
        if (held_ != 0) {
            release(variables_, requests_);
        }
    }

    [[nodiscard]] bool are_taken() const { return requests_ != nullptr; }
    [[nodiscard]] std::span<Request* const> requests() const {
        return {requests_, variables_.size()};
    }

    /// `handles` is what the variables held before the call.
    MPITAP_HOT void take(std::span<MPI_Request> variables, const MPI_Request* handles) {
        std::vector<Request*>& space = scope_.context().awaited;
        if (space.size() < variables.size()) [[unlikely]] {
            space.resize(variables.size());
        }
        requests_ = space.data();
        variables_ = variables;
        RequestTable& table = scope_.thread().handles.requests;
        bool missed = false;
        for (std::size_t position = 0; position < variables.size(); ++position) {
            Request* request = nullptr;
            if (handles[position] != mpi->null_request) {
                request = table.acquire_at(handle_of(handles[position]), &variables[position]);
                missed |= request == nullptr;
                held_ += request != nullptr ? 1 : 0;
            }
            requests_[position] = request;
        }
        if (missed) [[unlikely]] {
            held_ += take_the_rest(scope_.thread(), variables, handles, requests_);
        }
    }

    /// Ends the request at that position, if we know it, and adds its `completed` part.
    MPITAP_HOT void complete(std::size_t position, const MPI_Status* status,
                             Failure failure = Failure::none) {
        if (position < variables_.size() && requests_[position] != nullptr) {
            Record& outcome = scope_.add_part<Part::completed>();
            outcome.failure = failure;
            describe_outcome(requests_[position]->posting, status, outcome);
            end(position, outcome);
        }
    }

    MPITAP_HOT void end(std::size_t position, const Record& outcome) {
        if (scope_.is_paused()) [[unlikely]] {
            scope_.thread().skipped.count_end(requests_[position]->posting, outcome);
        }
        RequestTable::remove(std::exchange(requests_[position], nullptr));
        --held_;
    }

    /// After a failure, only their handles tell which requests are gone.
    MPITAP_HOT void complete_freed() {
        for (std::size_t position = 0; position < variables_.size(); ++position) {
            if (variables_[position] == mpi->null_request) {
                complete(position, nullptr);
            }
        }
    }

private:
    MPITAP_HOT static void describe_outcome(const Posting& posting, const MPI_Status* status,
                                            Record& outcome) {
        outcome.request = posting.request;
        if (posting.cancelling && status != nullptr && was_cancelled(*status)) [[unlikely]] {
            outcome.flags = flags::cancelled;  // the status's other fields are stale
        } else if (posting.delivery == Delivery::status && status != nullptr) {
            outcome.comm = posting.comm;
            read_status(*status, outcome);
        } else if (posting.delivery == Delivery::as_posted) {
            outcome.comm = posting.comm;
            outcome.peer = posting.peer;
            outcome.tag = posting.tag;
            outcome.received_bytes = posting.expected_bytes;
        } else if (posting.delivery == Delivery::bytes_read && status != nullptr) {
            outcome.received_bytes = bytes_in(*status);
        }
    }

    /// Those that were posted by another thread, or copied from the variable that MPI wrote.
    [[gnu::noinline]] static std::size_t take_the_rest(recorder::Thread& thread,
                                                       std::span<MPI_Request> variables,
                                                       const MPI_Request* handles,
                                                       Request** requests) {
        std::size_t taken = 0;
        const auto take_missing = [&](auto acquire) {
            for (std::size_t position = 0; position < variables.size(); ++position) {
                if (requests[position] == nullptr && handles[position] != mpi->null_request) {
                    requests[position] =
                        recorder::find_in_any_table(thread, [&](RequestTable& table) {
                            return acquire(table, handle_of(handles[position]),
                                           &variables[position]);
                        });
                    taken += requests[position] != nullptr ? 1 : 0;
                }
            }
        };
        if (Recorder::instance().first_thread()->next != nullptr) {
            take_missing([](RequestTable& table, Handle handle, const void* variable) {
                return table.acquire_at(handle, variable);
            });
        }
        take_missing([](RequestTable& table, Handle handle, const void*) {
            return table.acquire_oldest(handle);
        });
        return taken;
    }

    [[gnu::noinline]] static void release(std::span<MPI_Request> variables,
                                          Request** requests) noexcept {
        for (std::size_t position = 0; position < variables.size(); ++position) {
            Request* const request = std::exchange(requests[position], nullptr);
            if (request != nullptr && variables[position] == mpi->null_request) {
                RequestTable::remove(request);  // it ended in an error handler that threw
            } else if (request != nullptr) {
                RequestTable::release(request);
            }
        }
    }

    CallScope& scope_;
    Request** requests_ = nullptr;
    std::span<MPI_Request> variables_;
    std::size_t held_ = 0;
};

}  // namespace mpitap::backend::MPITAP_FAMILY
