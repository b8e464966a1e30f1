#include "interpose/recorder/entry.hpp"

#include "interpose/recorder/pause.hpp"

namespace mpitap {
namespace {

constexpr std::uint32_t deepest_nesting = 32;

/// Whether a call that lay at `old_place` has been left by longjmp, now that one lies at `place`.
/// Only on the thread's own stack: a fibre's call may well be open anywhere.
bool was_jumped_out_of(const void* old_place, const void* place) {
    if (place < old_place) {
        return false;
    }
    const int saved_errno = errno;
    pthread_attr_t attributes;
    void* bottom = nullptr;
    std::size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &bytes);
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
    return old_place >= bottom && place < static_cast<char*>(bottom) + bytes;
}

/// Whether user code made a call, as opposed to MPI or a layer on top of it.
bool is_programs(Origin origin, Call call, const Lane* outer) {
    switch (origin) {
        case Origin::mpi:
            return false;
        case Origin::mpi_callback:
            return outer == nullptr ||
                   !(info(outer->call).is_file_access() || outer->call == Call::File_close);
        case Origin::tool:
            return outer == nullptr;
        case Origin::fortran_layer:  // through a symbol that we do not have
            return outer == nullptr && info(call).kind != Kind::local;
        default:
            return true;
    }
}

}  // namespace

void Entry::enter_slowly(const void* return_address, Concern concern) {
    if (mpitap_note.inside_tracer) {
        return;
    }
    shielded([&] {
        if (thread_ == nullptr ||
            thread_->epoch != Recorder::epoch.load(std::memory_order_relaxed)) {
            thread_ = recorder().attach();
            if (thread_ != nullptr) {
                catch_up_after_pause(*thread_, return_address);
            }
        }
        if (thread_ != nullptr && mode_for(concern) != Mode::ignored) {
            choose_lane_and_site(return_address, concern);
        }
    });
}

void Entry::choose_lane_and_site(const void* return_address, Concern concern) {
    Lane* outer = nullptr;
    Lane* lane = &thread_->outermost;
    for (; lane != nullptr && lane->open_call != nullptr; lane = lane->inner.get()) {
        if (was_jumped_out_of(lane->open_call, this)) {
            for (Lane* left = lane; left != nullptr; left = left->inner.get()) {
                left->open_call = nullptr;
            }
            break;
        }
        outer = lane;
    }

    Sites& sites = recorder().sites();
    Caller caller = sites.caller_at(return_address, thread_->sites);
    if (caller.origin >= Origin::fortran_layer && info(call_).is_mpi()) {
        if (const void* routine_caller = take_fortran_caller()) {
            caller_ = return_address = routine_caller;
            caller = sites.caller_at(return_address, thread_->sites);
        }
        if (!is_programs(caller.origin, call_, outer)) {
            return;
        }
    }
    if (lane == nullptr) {
        if (outer->depth == deepest_nesting) {
            return;
        }
        lane = &recorder().add_inner_lane(*thread_, *outer);
    }
    // A paused call needs no site, unless something of it is recorded later.
    const bool needs_site =
        concern != Concern::call || thread_->calls == Mode::recorded || info(call_).is_persistent();
    occupy(*lane, needs_site ? sites.site_of(return_address, caller, thread_->sites) : no_site,
           concern);
}

/// Where the Fortran routine for this call was called from, if one has just been.
const void* Entry::take_fortran_caller() {
    const Slot* routine = mpitap_note.fortran_slot;
    // The large-count form's name is the ordinary one and "_c".
    if (routine == nullptr ||
        (routine->call != call_ &&
         info(call_).name.substr(0, info(call_).name.size() - 2) != info(routine->call).name)) {
        return nullptr;
    }
    mpitap_note.fortran_slot = nullptr;
    fortran_stack_ = mpitap_note.fortran_stack;
    return mpitap_note.fortran_return;
}

void Entry::make_room(std::size_t records) {
    // A round of polls that fills the segment would never fold, so it gets a larger one.
    constexpr std::size_t largest_round = 1U << 18;
    const std::size_t round = lane_->folds.records(*stream_);
    const Lock lock;
    stream_->make_room(round > stream_->capacity() / 2
                           ? std::max(records, std::min(2 * round, largest_round))
                           : records);
}

void Entry::make_room_for_parts(std::size_t parts) {
    const Lock lock;
    const auto records = static_cast<std::size_t>(end_ - head_);
    stream_->resize_last(end_);
    head_ = stream_->widen(head_, records + parts);
    end_ = head_ + records;
}

void Entry::flush() const {
    const Lock lock;
    lane_->recording.flush();
}

void Entry::follow_up() {
    shielded([this] {
        if (paused_) {
            thread_->ledger.skipped.count({head_, end_});
        } else if (head_->failure != Failure::none) {
            flush();
        } else {
            const Lock lock;
            stream_->write_finished();
        }
    });
}

/// An exception from the program's error handler is passing through, or the tracer has failed.
void Entry::abandon() {
    if (fold_ != nullptr) {
        fold_->drop_poll();
    }
    if (is_open_ && recorder().is_alive()) {
        head_->failure = Failure::exception;
        head_->request = no_request;
        finish(now());
    } else {
        leave();
    }
}

}  // namespace mpitap
