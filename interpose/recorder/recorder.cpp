#include "interpose/recorder/recorder.hpp"

#include <cstdlib>

#include "core/model/limits.hpp"
#include "interpose/buffer/identity.hpp"
#include "interpose/buffer/warning.hpp"
#include "interpose/recorder/abandoned_calls.hpp"

namespace mpitap::recorder {
namespace {

bool write_finished(Thread& thread) {
    bool all = true;
    for (CallContext* context = &thread.outermost; context != nullptr;
         context = context->inner.get()) {
        all = context->recording.write_finished() && all;
    }
    return all;
}

}  // namespace

Recorder& Recorder::instance() {
    static Recorder& only = *new Recorder;
    return only;
}

/// Later than exit handlers and the program's static destructors, which may end regions or MPI.
[[gnu::destructor]] void close_at_exit() {
    if (Recorder::instance().may_act()) {
        shielded([] {
            const Lock lock;
            Recorder::instance().exiting_ = true;
            Recorder::instance().close();
        });
    }
}

Recorder::Recorder()
    : settings_(
          read_settings([this](const std::string& cause) { bad_settings_.push_back(cause); })),
      sites_(settings_.callers),
      paused_(settings_.start_paused) {}

void Recorder::start_files() {
    Process process = buffer::describe_process(settings_.level);
    const Membership membership = buffer::launcher_membership(process);
    writer_ = std::make_unique<buffer::RankWriter>(std::move(process), membership, settings_);
    vector_ = std::make_unique<buffer::StaticVector>(*writer_);
    handles::shared.comms.set_writer(*writer_);
    std::string causes;
    for (const std::string& cause : bad_settings_) {
        causes += (causes.empty() ? "" : ". ") + cause;
    }
    if (!causes.empty()) {
        writer_->report("settings", causes);
    }
    for (const std::string& sentence : early_troubles_) {
        writer_->note(sentence);
    }

    pthread_key_create(&exit_key_, [](void* thread) {
        if (Recorder::instance().may_act()) {
            shielded([&] { Recorder::instance().retire_thread(*static_cast<Thread*>(thread)); });
        }
    });
    watch_forks();
    const auto on_exit_status = [](int status, void* /*unused*/) {
        if (Recorder::instance().may_act() || Recorder::instance().has_stopped()) {
            shielded([&] { Recorder::instance().note_termination({Ending::exited, status}); });
        }
    };
    on_exit(on_exit_status, nullptr);
}

Thread* Recorder::attach() {
    if (!may_act()) {
        return nullptr;
    }
    const Lock lock;
    if (!writer_ && is_alive()) {
        start_files();
    }
    Thread*& thread = mpitap_thread.thread;
    if (thread == nullptr && is_alive()) {
        thread = adopt_thread();
        pthread_setspecific(exit_key_, thread);
    }
    if (was_interrupted_.exchange(false)) {
        writer_->note(
            "calls from a signal handler or another hook that interrupted the tracer are lost");
    }
    if (thread != nullptr) {
        copy_state(*thread);
    }
    return thread;
}

Thread* Recorder::adopt_thread() {
    if (idle_threads_.empty()) {
        if (threads_made_ == limits::live_threads) {
            writer_->report(
                "threads",
                "more than " + std::to_string(limits::live_threads) +
                    " threads or fibres call MPI at once; the calls of the rest are lost");
            return nullptr;
        }
        ++threads_made_;
        idle_threads_.push_back(new Thread(*vector_, *writer_));
        idle_threads_.back()->next = first_thread();
        threads_.store(idle_threads_.back(), std::memory_order_release);
    }
    Thread* thread = idle_threads_.back();
    idle_threads_.pop_back();
    thread->number = threads_seen_++;
    thread->stack = {};
    thread->hidden_regions.clear();
    for (CallContext* context = &thread->outermost; context != nullptr;
         context = context->inner.get()) {
        context->recording.adopt({thread->number, context->depth});
    }
    return thread;
}

void Recorder::retire_thread(Thread& thread) {
    const Lock lock;
    mpitap_thread.thread = nullptr;
    // A fibre that has yielded inside a call may finish it on another thread.
    if (thread.any_open_context() == nullptr) {
        idle_threads_.insert(idle_threads_.end(), thread.fibres.begin(), thread.fibres.end());
        idle_threads_.push_back(&thread);
        thread.fibres.clear();
    }
}

Thread* Recorder::add_fibre(Thread& thread) {
    const Lock lock;
    Thread* const fibre = adopt_thread();
    if (fibre != nullptr) {
        thread.fibres.push_back(fibre);
        copy_state(*fibre);
    }
    return fibre;
}

CallContext& Recorder::add_inner_context(CallContext& outer) {
    const Lock lock;
    outer.inner = std::make_unique<CallContext>(outer.thread, *vector_, *writer_, outer.depth + 1);
    outer.inner->recording.adopt({outer.thread.number, outer.inner->depth});
    outer.inner->writes_through = exiting_;
    return *outer.inner;
}

void Recorder::copy_state(Thread& thread) const {
    thread.epoch = epoch;
    const Mode wanted = paused_ ? Mode::counted : Mode::recorded;
    const auto mode_if = [wanted](bool condition) { return condition ? wanted : Mode::ignored; };
    thread.modes = {mode_if(wants_calls()),
                    mode_if(wants_calls() && settings_.level == Level::all && !paused_),
                    mode_if(selected_), Mode::recorded};
    for (CallContext* context = &thread.outermost; context != nullptr;
         context = context->inner.get()) {
        context->writes_through = exiting_;
    }
    for (Thread* fibre : thread.fibres) {
        copy_state(*fibre);
    }
    if (thread.sites.unloads != unloads_) {
        thread.sites = {.unloads = unloads_};
    }
}

void Recorder::set_paused(bool paused) {
    const Lock lock;
    paused_ = paused;
    ++epoch;
}

void Recorder::library_unloaded() {
    if (is_alive()) {
        const Lock lock;
        ++unloads_;
        ++epoch;
    }
}

void Recorder::join(Membership membership, bool is_concurrent) {
    const Lock lock;
    buffer::Mapping::guard();  // only now, after MPI's own handlers
    if (is_concurrent) {
        SpinLock::needed = true;
    }
    ++open_sessions_;
    Definitions added;
    if (!writer_->membership().confirmed) {
        selected_ = membership.selected =
            !settings_.ranks || settings_.ranks->contains(membership.rank);
        added.membership = std::move(membership);
        ++epoch;
    }
    if (std::exchange(finalized_, false)) {
        added.termination = Termination{};
    }
    writer_->define(std::move(added));
    vector_->update_header();
}

void Recorder::leave() {
    const Lock lock;
    if (--open_sessions_ > 0) {
        return;
    }
    if (is_alive()) {
        end_calls_left_unseen();
        write_all_threads();
    }
    note_termination({Ending::finalized, 0});
    finalized_ = true;
    if (is_alive()) {
        close();
    }
}

void Recorder::note_termination(Termination termination) {
    const Lock lock;
    if (is_alive() && mpitap_thread.thread != nullptr) {
        write_finished(*mpitap_thread.thread);
    }
    // MPI_Abort may itself call exit.
    if (finalized_ || (aborted_ && termination.ending == Ending::exited)) {
        return;
    }
    aborted_ = termination.ending == Ending::aborted;
    if (is_alive()) {
        Definitions added;
        added.termination = termination;
        writer_->define(std::move(added));
    } else if (vector_ && writer_->membership().confirmed) {  // else MPI_Finalize would go unseen
        vector_->note_stop(termination);
    }
}

bool Recorder::write_all_threads() {
    bool all = true;
    for (Thread* thread = first_thread(); thread != nullptr; thread = thread->next) {
        all = write_finished(*thread) && all;
    }
    return all;
}

void Recorder::close() {
    if (exiting_ && finalized_ && write_all_threads()) {
        vector_->remove_file();
    }
    ++epoch;
}

void Recorder::note_trouble(const std::string& sentence) {
    const Lock lock;
    if (!writer_) {
        early_troubles_.push_back(sentence);
    } else if (is_alive()) {
        writer_->note(sentence);
    }
}

void Recorder::note_interruption() {
    was_interrupted_ = true;
    ++epoch;
}

void Recorder::warn(const std::string& topic, const std::string& sentence) const {
    buffer::warn_once(buffer::job_folder_name(buffer::describe_process(settings_.level)), topic,
                      sentence);
}

void Recorder::fail(const std::exception& cause) noexcept {
    const Lock lock;
    if (!is_alive()) {
        return;
    }
    state_ = State::stopped;
    ++epoch;
    if (vector_) {
        vector_->note_stop({});
    }
    try {
        if (writer_) {
            writer_->report("failure", cause.what() + std::string("; tracing stops here"));
        } else {
            warn("trouble",
                 cause.what() + std::string("; the job runs untraced. Set MPITAP_DIR "
                                            "to a folder with room that you can write to"));
        }
    } catch (const std::exception&) {
        // Without memory, nothing more can be said.
    }
}

}  // namespace mpitap::recorder
