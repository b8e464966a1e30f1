// The calls that start, complete or otherwise use requests.
#pragma once

#include <span>

#include "interpose/backend/awaited_requests.hpp"
#include "interpose/backend/request_statuses.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

/// The call's request variables; none if MPI is going to refuse them.
template <typename Arguments>
std::span<MPI_Request> variables_of(Arguments& arguments) {
    int count = 1;
    if constexpr (Arguments::call.has(role::request_count)) {
        count = get<role::request_count>(arguments);
    }
    MPI_Request* const first = get<role::requests>(arguments);
    return {first, first != nullptr && count > 0 ? static_cast<std::size_t>(count) : 0};
}

/// Every form of Wait and Test.
template <typename Arguments>
class Completion : public Operation<Arguments> {
    MPITAP_OPERATION;
    static constexpr bool is_poll = call.kind == Kind::test;

    MPITAP_HOT void set_up() {
        Base::set_up();
        if constexpr (call.has(role::statuses)) {
            MPI_Status*& statuses = get<role::statuses>(arguments_);
            if (statuses == MPI_STATUSES_IGNORE && !variables_.empty()) {
                std::vector<std::uint64_t>& space = scope_.context().statuses;
                space.resize(std::max(
                    space.size(), variables_.size() * sizeof(MPI_Status) / sizeof space[0] + 1));
                statuses = own_statuses();
            }
        }
        // Without other threads, a poll that keeps failing need not look its requests up.
        if (is_poll && SpinLock::needed.load(std::memory_order_relaxed)) {
            awaited_.take(variables_, handles_);
            std::vector<std::uint64_t>& numbers = scope_.context().numbers;
            numbers.clear();
            for (const Request* request : awaited_.requests()) {
                numbers.push_back(request != nullptr ? request->posting.request : no_request);
            }
            key_ = {reinterpret_cast<const char*>(numbers.data()),
                    numbers.size() * sizeof numbers[0]};
        }
    }

    [[nodiscard]] std::size_t parts() const { return variables_.size(); }

    MPITAP_HOT void describe(Record& /*head*/) {
        if (!awaited_.are_taken()) {
            awaited_.take(variables_, handles_);
        }
        bool any_failed = false;
        for (const Request* request : awaited_.requests()) {
            if (request != nullptr) {
                scope_.template add_part<Part::awaited>().request = request->posting.request;
                if constexpr (must_keep_ignoring) {
                    if (has_failed(request->handle)) [[unlikely]] {
                        any_failed = true;
                    }
                }
            }
        }
        if constexpr (must_keep_ignoring) {
            if (any_failed && get<role::statuses>(arguments_) == own_statuses()) [[unlikely]] {
                read_statuses(awaited_.requests(), own_statuses());
                get<role::statuses>(arguments_) = MPI_STATUSES_IGNORE;
            }
        }
    }

    MPITAP_HOT void complete(Record& /*head*/, int result) {
        scope_.clear_parts();
        bool errors_in_statuses = result != MPI_SUCCESS && class_of(result) == MPI_ERR_IN_STATUS;
        if constexpr (must_keep_ignoring) {
            if (get<role::statuses>(arguments_) == MPI_STATUSES_IGNORE) [[unlikely]] {
                get<role::statuses>(arguments_) = own_statuses();
                errors_in_statuses = true;
            }
        }
        if constexpr (call.has(role::statuses)) {
            if (result == MPI_SUCCESS || errors_in_statuses) {
                complete_several(errors_in_statuses);
            }
        } else if (took_message(result)) {
            if constexpr (call.has(role::index)) {
                awaited_.complete(*get<role::index>(arguments_), get<role::status>(arguments_));
            } else {
                awaited_.complete(0, get<role::status>(arguments_));
            }
        }
        if (result != MPI_SUCCESS) {
            awaited_.complete_freed();
        }
    }

    std::string_view poll_key() { return key_; }

    bool found_nothing() { return *first_of<role::flag, role::done_count>(arguments_) == 0; }

    /// MPI has overwritten the variables by now.
    void recall(std::string_view key) {
        handles_ = reinterpret_cast<const MPI_Request*>(key.data());
    }

private:
    static constexpr bool must_keep_ignoring = waitall_depends_on_statuses && !is_poll &&
                                               call.has(role::statuses) && !call.completes_any();

    MPITAP_HOT MPI_Status* own_statuses() {
        return reinterpret_cast<MPI_Status*>(scope_.context().statuses.data());
    }

    [[gnu::cold]] static void read_statuses(std::span<Request* const> requests, MPI_Status* into) {
        for (const Request* request : requests) {
            *into++ = request != nullptr ? status_of(request->handle) : MPI_Status{};
        }
    }

    MPITAP_HOT void complete_several(bool errors_in_statuses) {
        auto done = static_cast<int>(variables_.size());
        if constexpr (call.has(role::done_count)) {
            done = *get<role::done_count>(arguments_);
        }
        for (int place = 0; place < done; ++place) {
            const MPI_Status& status = get<role::statuses>(arguments_)[place];
            const int error = errors_in_statuses ? status.MPI_ERROR : MPI_SUCCESS;
            int position = place;
            if constexpr (call.has(role::indices)) {
                position = get<role::indices>(arguments_)[place];
            }
            if (error == MPI_SUCCESS) {
                awaited_.complete(position, &status);
            } else if (class_of(error) != MPI_ERR_PENDING) {
                awaited_.complete(position, took_message(error) ? &status : nullptr,
                                  failure_of(error));
            }
        }
    }

    std::span<MPI_Request> variables_ = variables_of(arguments_);
    const MPI_Request* handles_ = variables_.data();
    std::string_view key_{reinterpret_cast<const char*>(handles_), variables_.size_bytes()};
    AwaitedRequests awaited_{scope_};
};

template <typename Arguments>
class Start : public Operation<Arguments> {
    MPITAP_OPERATION;

    [[nodiscard]] std::size_t parts() const { return variables_.size(); }

    MPITAP_HOT void describe(Record& /*head*/) {
        std::vector<Handle>& handles = scope_.context().numbers;
        handles.clear();
        for (MPI_Request variable : variables_) {
            if (const handles::Persistent* known =
                    find(handles.emplace_back(handle_of(variable)))) {
                scope_.add_part(known->started).request = scope_.thread().handles.new_request();
            }
        }
    }

    MPITAP_HOT void complete(Record& head, int result) {
        if (result != MPI_SUCCESS) {
            scope_.clear_parts();
            return;
        }
        const Record* started = &head;
        for (std::size_t position = 0; position < variables_.size(); ++position) {
            const Handle before = scope_.context().numbers[position];
            const Handle after = handle_of(variables_[position]);
            if (const handles::Persistent* known = find(before)) {
                recorder::open_request(scope_, after, &variables_[position], (++started)->request,
                                       [known] { return known->posting; });
                if (after != before) {  // Open MPI replaces a buffered send that is still in use
                    handles::shared.persistent.set(after, *known);
                    handles::shared.persistent.take(before);
                }
            }
        }
    }

private:
    const handles::Persistent* find(Handle handle) {
        return handles::shared.persistent.find(handle, scope_.thread().handles.persistent);
    }

    std::span<MPI_Request> variables_ = variables_of(arguments_);
};

/// Cancel, and the calls that take a request by value. Another thread may be waiting for it.
template <typename Arguments>
class RequestUse : public Operation<Arguments> {
    MPITAP_OPERATION;

    [[nodiscard]] std::size_t parts() const { return 1; }

    MPITAP_HOT void describe(Record& /*head*/) {
        const MPI_Request* variable = nullptr;
        if constexpr (call.has(role::request)) {
            variable = &get<role::request>(arguments_);
        } else {
            variable = get<role::requests>(arguments_);
        }
        const std::uint64_t request =
            variable == nullptr
                ? no_request
                : recorder::find_in_any_table(scope_.thread(), [&](RequestTable& table) {
                      return table.number_of(handle_of(*variable), variable,
                                             call.kind == Kind::cancel);
                  });
        if (request != no_request) {
            subject_ = &scope_.add_part(
                {.request = request, .part = Base::is_poll ? Part::awaited : Part::subject});
        }
    }

    MPITAP_HOT void complete(Record& /*head*/, int /*result*/) {
        if (subject_ != nullptr) {
            subject_->part = Part::subject;
        }
    }

private:
    Record* subject_ = nullptr;
};

template <typename Arguments>
class RequestFree : public Operation<Arguments> {
    MPITAP_OPERATION;

    [[nodiscard]] std::size_t parts() const { return 1; }

    MPITAP_HOT void describe(Record& /*head*/) {
        const std::span<MPI_Request> variables = variables_of(arguments_);
        awaited_.take(variables, variables.data());
        for (const Request* request : awaited_.requests()) {
            handles::shared.persistent.take(handle_of(variables[0]));
            if (request != nullptr) {
                scope_.template add_part<Part::subject>().request = request->posting.request;
                is_active_ = true;
            }
        }
    }

    MPITAP_HOT void complete(Record& /*head*/, int result) {
        if (result == MPI_SUCCESS && is_active_) {
            awaited_.end(
                0, {.request = awaited_.requests()[0]->posting.request, .part = Part::completed});
        }
    }

private:
    AwaitedRequests awaited_{scope_};
    bool is_active_ = false;
};

}  // namespace mpitap::backend::MPITAP_FAMILY
