// The calls that start or end MPI, and those that make or free communicators, windows and files.
#pragma once

#include "interpose/backend/operation.hpp"
#include "interpose/recorder/pause.hpp"

namespace mpitap::backend::MPITAP_FAMILY {

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

template <typename Arguments>
std::optional<MPI_Session> session_of(Arguments& arguments) {
    if constexpr (Arguments::call.has(role::session)) {
        if (const MPI_Session* variable = get<role::session>(arguments)) {
            return *variable;
        }
    }
    return std::nullopt;
}

/// Init, Finalize, Abort and Pcontrol.
template <typename Arguments>
class Lifecycle : public Operation<Arguments> {
    MPITAP_OPERATION;

    void describe(Record& head) {
        if constexpr (call.kind == Kind::abort) {
            Base::describe(head);
        }
        if constexpr (call.has(role::code)) {
            head.tag = get<role::code>(arguments_);
        }
    }

    void complete(Record& /*head*/, int result) {
        if (call.kind == Kind::init && result == MPI_SUCCESS) {
            note_start(session_of(arguments_));
        }
    }
};

template <typename Arguments>
class Creation : public Operation<Arguments> {
    MPITAP_OPERATION;

    void describe(Record& head) {
        Base::describe(head);
        if (call.creates_from_parent() && !origin_.is_counted) {
            origin_ = handles::shared.comms.count_creation(head.comm);
        }
    }

    void complete(Record& head, int result) {
        if (result != MPI_SUCCESS) {
            handles::shared.comms.uncount_creation(origin_.parent);
            if constexpr (call.kind == Kind::file_open) {
                scope_.make_room_for_parts(1);
                scope_.add_part(
                    {.comm = handles::shared.comms.define_path(name()), .part = Part::created});
            }
            return;
        }
        const auto created = *get<role::created>(arguments_);
        if constexpr (kind == CommKind::communicator) {
            if (created == mpi->null_comm) {
                return;
            }
        }
        CommLayout layout;
        if constexpr (call.kind == Kind::comm_create || call.kind == Kind::comm_join) {
            layout = layout_of(created);
        } else {
            // A non-blocking duplicate may not be asked yet.
            layout = handles::shared.comms.layout_of(head.comm);
        }
        if constexpr (kind != CommKind::communicator) {
            layout.sources = layout.destinations = {};
        }
        if constexpr (call.kind == Kind::comm_join) {
            // The two sides of an inter-communicator have different parents.
            origin_ = handles::shared.comms.joint_origin(
                layout.remote.empty() ? head.comm : no_comm, joint_tag());
        }
        add_parts(handles::shared.comms
                      .define(kind, handle_of(created), origin_, layout,
                              kind == CommKind::file ? name() : "")
                      .id,
                  layout);
    }

private:
    static constexpr CommKind kind = call.kind == Kind::window_create ? CommKind::window
                                     : call.kind == Kind::file_open   ? CommKind::file
                                                                      : CommKind::communicator;

    std::string name() {
        if constexpr (call.has(role::name)) {
            return text_of(get<role::name>(arguments_));
        }
        return {};
    }

    std::string joint_tag() {
        if constexpr (call.has(role::tag)) {
            return std::to_string(get<role::tag>(arguments_));
        }
        return name();
    }

    void add_parts(std::uint32_t id, const CommLayout& layout) {
        scope_.make_room_for_parts(1 + layout.sources.size() + layout.destinations.size());
        scope_.add_part({.comm = id, .part = Part::created});
        for (const std::int32_t source : layout.sources) {
            scope_.add_part({.peer = source, .comm = id, .part = Part::partner_in});
        }
        for (const std::int32_t destination : layout.destinations) {
            scope_.add_part({.peer = destination, .comm = id, .part = Part::partner_out});
        }
    }

    handles::CommOrigin origin_;
};

template <typename Arguments>
class Free : public Operation<Arguments> {
    MPITAP_OPERATION;

    void describe(Record& head) {
        if (const auto* variable =
                first_of<role::freed_comm, role::freed_window, role::freed_file>(arguments_)) {
            handle_ = handle_of(*variable);
            head.comm = Base::id_of(lookup_.find(kind, handle_));
        }
    }

    /// Only now, as the program's callbacks may use it while it is being freed.
    void complete(Record& head, int result) {
        if (result == MPI_SUCCESS) {
            handles::shared.comms.forget(kind, handle_, head.comm);
        }
    }

private:
    static constexpr CommKind kind = call.has(role::freed_comm)     ? CommKind::communicator
                                     : call.has(role::freed_window) ? CommKind::window
                                                                    : CommKind::file;
    Handle handle_ = 0;
};

template <typename Arguments>
class FileDelete : public Operation<Arguments> {
    MPITAP_OPERATION;

    [[nodiscard]] std::size_t parts() const { return 1; }

    void describe(Record& /*head*/) {
        scope_.add_part(
            {.comm = handles::shared.comms.define_path(text_of(get<role::name>(arguments_))),
             .part = Part::created});
    }
};

/// What a call means to the tracer even when it is not recorded, and once its event is whole.
template <typename Arguments>
class SideEffects {
public:
    static constexpr CallInfo call = Arguments::call;
    static constexpr bool exist = call.is_lifecycle() || call.kind == Kind::control ||
                                  (call.kind == Kind::local && call.role_mask != 0);

    SideEffects(Arguments& arguments, const void* return_address)
        : arguments_(arguments), return_address_(return_address) {}

    void before() {
        if constexpr (call.has(role::freed_type)) {
            if (const MPI_Datatype* type = get<role::freed_type>(arguments_)) {
                handles::shared.type_sizes.take(handle_of(*type));
            }
        } else if constexpr (call.kind == Kind::finalize) {
            session_ = session_of(arguments_);
        } else if constexpr (call.kind == Kind::abort) {
            Recorder::instance().note_termination({Ending::aborted, get<role::code>(arguments_)});
        } else if constexpr (call.kind == Kind::init) {
            Recorder::instance().prepare_to_join();
        }
    }

    void after_success() {
        if constexpr (call.kind == Kind::init) {
            recorder::change_pause(recorder::PauseRequest::announce, return_address_);
        } else if constexpr (call.kind == Kind::finalize) {
            note_finish(session_);
        } else if constexpr (call.kind == Kind::control) {
            recorder::control(get<role::code>(arguments_), return_address_);
        } else if constexpr (call.has(role::committed_type)) {
            learn_type(*get<role::committed_type>(arguments_));
        } else if constexpr (call.has(role::name)) {
            if (recorder::Thread* thread = Recorder::instance().attach()) {
                if (const CommInfo* place =
                        Lookup(thread->handles).find(get<role::comm>(arguments_))) {
                    handles::shared.comms.rename(place->id, text_of(get<role::name>(arguments_)));
                }
            }
        }
    }

private:
    Arguments& arguments_;
    const void* return_address_;
    std::optional<MPI_Session> session_;
};

}  // namespace mpitap::backend::MPITAP_FAMILY
