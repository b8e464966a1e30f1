// The one wrapper, which every MPI function is an instance of.
#pragma once

#include "interpose/backend/collectives.hpp"
#include "interpose/backend/completions.hpp"
#include "interpose/backend/lifetimes.hpp"
#include "interpose/backend/transfers.hpp"

namespace mpitap::families::MPITAP_FAMILY {

template <typename Arguments>
MPITAP_HOT auto operation_for(Entry& entry, Arguments& arguments) {
    constexpr CallInfo call = Arguments::call;
    constexpr Kind kind = call.kind;
    if constexpr (kind <= Kind::control) {
        return Milestone<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::send) {
        return Send<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::send_receive) {
        return SendReceive<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::matched_receive) {
        return MatchedReceive<Arguments>(entry, arguments);
    } else if constexpr (call.is_point_to_point()) {
        return Receive<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::wait || kind == Kind::test) {
        return Completion<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::start) {
        return Start<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::request_free) {
        return RequestFree<Arguments>(entry, arguments);
    } else if constexpr (call.has(role::request) || kind == Kind::cancel) {
        return Mention<Arguments>(entry, arguments);
    } else if constexpr (call.is_collective()) {
        return Collective<Arguments>(entry, arguments);
    } else if constexpr (call.has(role::created)) {
        return Creation<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::object_free) {
        return Free<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::one_sided) {
        return OneSided<Arguments>(entry, arguments);
    } else if constexpr (call.has(role::group)) {
        return GroupEpoch<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::file_read || kind == Kind::file_write) {
        return FileTransfer<Arguments>(entry, arguments);
    } else if constexpr (kind == Kind::file_control && call.has(role::name)) {
        return FileDelete<Arguments>(entry, arguments);
    } else {
        return Operation<Arguments>(entry, arguments);
    }
}

/// Enters the request that a successful call made in the ledger.
template <typename Arguments, typename Steps>
MPITAP_HOT void note_request(Entry& entry, Arguments& arguments, Steps& operation) {
    const Record& head = entry.head();
    if constexpr (Arguments::call.is_nonblocking()) {
        const MPI_Request* variable = get<role::new_request>(arguments);
        open_request(
            entry, handle_of(*variable), variable,
            head.request, [&]() __attribute__((always_inline)) { return operation.posting(head); });
    } else if constexpr (Arguments::call.is_persistent()) {
        Record started = head;
        started.start = started.end = 0;
        started.part = Part::started;
        started.flags = 0;
        ledger.persistent.set(handle_of(*get<role::persistent_request>(arguments)),
                              {started, operation.posting(head)});
    }
}

/// A few functions return a time or an address, and cannot fail.
template <typename Result>
int error_code(Result result) {
    if constexpr (std::is_same_v<Result, int>) {
        return result;
    }
    return MPI_SUCCESS;
}

template <typename Arguments, typename Next>
MPITAP_HOT auto record_call(Entry& entry, Arguments& arguments, Next next) {
    auto operation = operation_for(entry, arguments);
    constexpr bool is_poll = decltype(operation)::is_poll;
    bool repeats_fold = false;
    std::int64_t start = 0;
    const auto describe = [&]() __attribute__((always_inline)) {
        Record& head = entry.prepare(operation.parts());
        operation.describe(head);
        if constexpr (Arguments::call.is_nonblocking()) {
            head.request = entry.thread().ledger.new_request();
        }
    };

    const bool has_begun = shielded([&]() __attribute__((always_inline)) {
        operation.set_up();
        if constexpr (is_poll) {
            repeats_fold = entry.find_fold(operation.poll_key(), operation.parts());
        }
        if (repeats_fold) {
            entry.fold().begin_poll(start = entry.now());
        } else {
            describe();
            entry.begin(start = entry.now());
        }
    });

    const auto result = arguments.pass_to(next);

    const std::int64_t end = entry.now();
    const int code = error_code(result);
    if (has_begun) [[likely]] {
        shielded([&]() __attribute__((always_inline)) {
            if constexpr (is_poll) {
                const bool has_failed = code == MPI_SUCCESS && operation.found_nothing();
                if (has_failed && repeats_fold) {
                    entry.repeat_fold(start, end);
                    return;
                }
                if (has_failed) {
                    entry.start_fold(operation.poll_key(), end);
                    return;
                }
                if (repeats_fold) {
                    operation.recall(entry.lane().folds.key_of(entry.fold()));
                    describe();
                    entry.begin(start);
                    entry.drop_fold();
                }
            }
            if (code != MPI_SUCCESS) [[unlikely]] {
                entry.head().failure = failure_of(code);
                entry.head().request = no_request;
            } else if (operation.lookup().has_missed()) [[unlikely]] {
                operation.lookup().allow_asking();
                entry.clear_parts();
                operation.describe(entry.head());
            }
            operation.complete(entry.head(), code);
            if (code == MPI_SUCCESS) {
                note_request(entry, arguments, operation);
            }
            // What the tracer does to start up is not the program's computation.
            entry.finish(Arguments::call.kind == Kind::init ? entry.now() : end,
                         code != MPI_SUCCESS);
        });
    }
    return result;
}

template <typename Form, typename Next, typename Result, typename... Types>
Result wrapper(Types... values) {
    using Given = Arguments<Form, std::index_sequence_for<Types...>, Types...>;
    constexpr Kind kind = Form::call.kind;
    constexpr Concern concern = kind <= Kind::abort   ? Concern::milestone
                                : kind == Kind::local ? Concern::local_call
                                                      : Concern::call;
    const Slot& slot = *mpitap_note.slot;
    const auto next = reinterpret_cast<Next>(slot.next);
    Given arguments{{values}...};
    Entry entry(slot.call, __builtin_return_address(0), concern);
    if constexpr (SideEffects<Given>::exist) {
        constexpr bool ends_mpi = kind == Kind::finalize || kind == Kind::abort;
        // Through another PMPI tool we see a call twice; a datatype's size is needed all the same.
        const bool applies = kind == Kind::local
                                 ? recorder().wants_calls() && !mpitap_note.inside_tracer
                                 : entry || (kind == Kind::control && recorder().is_alive()) ||
                                       (ends_mpi && recorder().has_stopped());
        SideEffects<Given> effects(arguments, entry && entry.lane().fortran_stack != nullptr
                                                  ? entry.lane().caller
                                                  : __builtin_return_address(0));
        const bool is_ready = applies && shielded([&] { effects.before(); });
        const Result result = entry ? record_call(entry, arguments, next) : arguments.pass_to(next);
        if (is_ready && result == MPI_SUCCESS && (ends_mpi || recorder().is_alive())) {
            shielded([&] { effects.after_success(); });
        }
        return result;
    } else {
        return entry ? record_call(entry, arguments, next) : next(values...);
    }
}

// Each takes the type of mpi.h's declaration.

template <typename Form, typename Result, typename... Types>
constexpr auto wrapper_like(Result (*)(Types...)) {
    return &wrapper<Form, Result (*)(Types...), Result, Types...>;
}

/// MPI_Pcontrol, whose further arguments another tool may read. These fill the registers.
template <typename Form>
constexpr auto wrapper_like(int (*)(int, ...)) {
    return &wrapper<Form, int (*)(int, ...), int, int, void*, void*, void*, void*, void*>;
}

template <typename Form>
constexpr void* wrapper_like(Undeclared*) {
    return nullptr;
}

}  // namespace mpitap::families::MPITAP_FAMILY
