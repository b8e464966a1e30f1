// The one wrapper, which every MPI function is an instance of.
#pragma once

#include "interpose/backend/collectives.hpp"
#include "interpose/backend/completions.hpp"
#include "interpose/backend/lifetimes.hpp"
#include "interpose/backend/transfers.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

template <typename Arguments>
MPITAP_HOT auto operation_for(CallScope& scope, Arguments& arguments) {
    constexpr CallInfo call = Arguments::call;
    constexpr Kind kind = call.kind;
    if constexpr (call.is_lifecycle() || kind == Kind::control) {
        return Lifecycle<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::send) {
        return Send<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::send_receive) {
        return SendReceive<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::matched_receive) {
        return MatchedReceive<Arguments>(scope, arguments);
    } else if constexpr (call.is_point_to_point()) {
        return Receive<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::wait || kind == Kind::test) {
        return Completion<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::start) {
        return Start<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::request_free) {
        return RequestFree<Arguments>(scope, arguments);
    } else if constexpr (call.has(role::request) || kind == Kind::cancel) {
        return RequestUse<Arguments>(scope, arguments);
    } else if constexpr (call.is_collective()) {
        return Collective<Arguments>(scope, arguments);
    } else if constexpr (call.has(role::created)) {
        return Creation<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::object_free) {
        return Free<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::one_sided) {
        return OneSided<Arguments>(scope, arguments);
    } else if constexpr (call.has(role::group)) {
        return GroupEpoch<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::file_read || kind == Kind::file_write) {
        return FileTransfer<Arguments>(scope, arguments);
    } else if constexpr (kind == Kind::file_control && call.has(role::name)) {
        return FileDelete<Arguments>(scope, arguments);
    } else {
        return Operation<Arguments>(scope, arguments);
    }
}

/// Enters the request that a successful call made in the request table.
template <typename Arguments, typename Steps>
MPITAP_HOT void note_request(CallScope& scope, Arguments& arguments, Steps& operation) {
    const Record& head = scope.head();
    if constexpr (Arguments::call.is_nonblocking()) {
        const MPI_Request* variable = get<role::new_request>(arguments);
        recorder::open_request(
            scope, handle_of(*variable), variable,
            head.request, [&]() __attribute__((always_inline)) { return operation.posting(head); });
    } else if constexpr (Arguments::call.is_persistent()) {
        Record started = head;
        started.start = started.end = 0;
        started.part = Part::started;
        started.flags = 0;
        handles::shared.persistent.set(handle_of(*get<role::persistent_request>(arguments)),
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
MPITAP_HOT auto record_call(CallScope& scope, Arguments& arguments, Next next) {
    auto operation = operation_for(scope, arguments);
    constexpr bool is_poll = decltype(operation)::is_poll;
    bool repeats_fold = false;
    std::int64_t start = 0;
    const auto describe = [&]() __attribute__((always_inline)) {
        Record& head = scope.prepare(operation.parts());
        operation.describe(head);
        if constexpr (Arguments::call.is_nonblocking()) {
            head.request = scope.thread().handles.new_request();
        }
    };

    const bool has_begun = shielded([&]() __attribute__((always_inline)) {
        operation.set_up();
        if constexpr (is_poll) {
            repeats_fold = scope.find_fold(operation.poll_key(), operation.parts());
        }
        if (repeats_fold) {
            scope.fold().begin_poll(start = scope.now());
        } else {
            describe();
            scope.begin(start = scope.now());
        }
    });

    const auto result = arguments.pass_to(next);

    const std::int64_t end = scope.now();
    const int code = error_code(result);
    if (has_begun) [[likely]] {
        shielded([&]() __attribute__((always_inline)) {
            if constexpr (is_poll) {
                const bool has_failed = code == MPI_SUCCESS && operation.found_nothing();
                if (has_failed && repeats_fold) {
                    scope.repeat_fold(start, end);
                    return;
                }
                if (has_failed) {
                    scope.start_fold(operation.poll_key(), end);
                    return;
                }
                if (repeats_fold) {
                    operation.recall(scope.context().folds.key_of(scope.fold()));
                    describe();
                    scope.begin(start);
                    scope.drop_fold();
                }
            }
            if (code != MPI_SUCCESS) [[unlikely]] {
                scope.head().failure = failure_of(code);
                scope.head().request = no_request;
            } else if (operation.lookup().has_missed()) [[unlikely]] {
                operation.lookup().allow_asking();
                scope.clear_parts();
                operation.describe(scope.head());
            }
            operation.complete(scope.head(), code);
            if (code == MPI_SUCCESS) {
                note_request(scope, arguments, operation);
            }
            // What the tracer does to start up is not the program's computation.
            scope.finish(Arguments::call.kind == Kind::init ? scope.now() : end,
                         code != MPI_SUCCESS);
        });
    }
    return result;
}

template <typename Form, typename Next, typename Result, typename... Types>
Result wrapper(Types... values) {
    using Given = Arguments<Form, std::index_sequence_for<Types...>, Types...>;
    constexpr Kind kind = Form::call.kind;
    constexpr recorder::Category category = Form::call.is_lifecycle()
                                                ? recorder::Category::lifecycle
                                            : kind == Kind::local ? recorder::Category::local_call
                                                                  : recorder::Category::call;
    const front::Slot& slot = *mpitap_thread.slot;
    const auto next = reinterpret_cast<Next>(slot.next);
    Given arguments{{values}...};
    CallScope scope(slot.call, __builtin_return_address(0), category);
    if constexpr (SideEffects<Given>::exist) {
        constexpr bool ends_mpi = kind == Kind::finalize || kind == Kind::abort;
        // Through another PMPI tool we see a call twice; a datatype's size is needed all the same.
        const bool applies =
            kind == Kind::local
                ? Recorder::instance().wants_calls() && !mpitap_thread.inside_tracer
                : scope || (kind == Kind::control && Recorder::instance().is_alive()) ||
                      (ends_mpi && Recorder::instance().has_stopped());
        SideEffects<Given> effects(arguments, scope && scope.context().fortran_stack != nullptr
                                                  ? scope.context().caller
                                                  : __builtin_return_address(0));
        const bool is_ready = applies && shielded([&] { effects.before(); });
        const Result result = scope ? record_call(scope, arguments, next) : arguments.pass_to(next);
        if (is_ready && result == MPI_SUCCESS && (ends_mpi || Recorder::instance().is_alive())) {
            shielded([&] { effects.after_success(); });
        }
        return result;
    } else {
        return scope ? record_call(scope, arguments, next) : next(values...);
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

}  // namespace mpitap::backend::MPITAP_FAMILY
