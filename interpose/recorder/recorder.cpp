#include "interpose/recorder/recorder.hpp"

#include <cstdlib>

#include "core/model/limits.hpp"
#include "interpose/recorder/abandoned_calls.hpp"
#include "interpose/recorder/complaint.hpp"
#include "interpose/recorder/identity.hpp"

namespace mpitap {
namespace {

/// An exit from a signal handler may have interrupted the tracer itself.
bool may_act_on_exit() { return recorder().is_alive() && !mpitap_note.inside_tracer; }

bool write_finished(Thread& thread) {
    bool all = true;
    for (Lane* lane = &thread.outermost; lane != nullptr; lane = lane->inner.get()) {
        all = lane->recording.write_finished() && all;
    }
    return all;
}

}  // namespace

Recorder& recorder() {
    static Recorder& only = *new Recorder;
    return only;
}

/// Later than exit handlers and the program's static destructors, which may end regions or MPI.
[[gnu::destructor]] void close_at_exit() {
    if (may_act_on_exit()) {
        shielded([] {
            const Lock lock;
            recorder().exiting_ = true;
            recorder().close();
        });
    }
}

Recorder::Recorder()
    : settings_(
          read_settings([this](const std::string& cause) { bad_settings_.push_back(cause); })),
      sites_(settings_.callers),
      paused_(settings_.start_paused) {}

void Recorder::start_files() {
    Process process = describe_process(settings_.level);
    const Membership membership = launcher_membership(process);
    writer_ = std::make_unique<RankWriter>(std::move(process), membership, settings_);
    vector_ = std::make_unique<StaticVector>(*writer_);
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
        if (may_act_on_exit()) {
            shielded([&] { recorder().retire_thread(*static_cast<Thread*>(thread)); });
        }
    });
    watch_forks();
    const auto on_exit_status = [](int status, void* /*unused*/) {
        if (may_act_on_exit() || recorder().has_stopped()) {
            shielded([&] { recorder().say_termination({Ending::exited, status}); });
        }
    };
    on_exit(on_exit_status, nullptr);
}

/// Lives across a fork whose child may yet start MPI.
struct Recorder::Fork {
    Lock lock;
    Stream::Snapshot events;
};

void Recorder::watch_forks() {
    static thread_local Fork* fork = nullptr;
    const auto before = [] {
        Thread* const own = mpitap_note.thread;
        if (!may_act_on_exit() || (own != nullptr && own->any_open_lane() != nullptr)) {
            return;
        }
        shielded([&] {
            auto prepared = std::make_unique<Fork>();
            if (!recorder().writer_->membership().confirmed) {
                if (own != nullptr) {
                    prepared->events = own->outermost.recording.snapshot();
                }
                fork = prepared.release();
            }
        });
    };
    const auto in_parent = [] {
        const int error_of_fork = errno;
        delete std::exchange(fork, nullptr);
        errno = error_of_fork;
    };
    const auto in_child = [] {
        Lock::reset();
        if (const std::unique_ptr<Fork> prepared{std::exchange(fork, nullptr)}) {
            shielded([&] { recorder().continue_in_child(*prepared); });
        } else {
            recorder().state_ = State::child_of_rank;
        }
        ++epoch;
    };
    pthread_atfork(before, in_parent, in_child);
}

/// Most children never start MPI and must leave no files, so this one records in memory for now.
void Recorder::continue_in_child(const Fork& fork) {
    writer_->close();
    vector_->close_file();
    idle_threads_.clear();
    Thread* const own = threads_ = mpitap_note.thread;
    if (own != nullptr) {
        own->next = nullptr;
        own->fibres.clear();
        own->outermost.inner.reset();
        own->outermost.recording.continue_from(fork.events);
    }
}

void Recorder::prepare_to_join() {
    const Lock lock;
    if (!writer_->is_closed()) {
        return;
    }
    const Process& parent = writer_->process();
    Process process = describe_process(settings_.level);
    process.forked_from = parent.id;
    process.start = parent.start;
    if (process.launcher.empty()) {
        process.job_key = parent.job_key;
    }
    writer_->reopen(process, launcher_membership(process));
    vector_->start_file();
    mpitap_note.thread->outermost.recording.flush();
}

Thread* Recorder::attach() {
    if (!is_alive() || mpitap_note.inside_tracer) {
        return nullptr;
    }
    const Lock lock;
    if (!writer_ && is_alive()) {
        start_files();
    }
    Thread*& thread = mpitap_note.thread;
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
    for (Lane* lane = &thread->outermost; lane != nullptr; lane = lane->inner.get()) {
        lane->recording.adopt({thread->number, lane->depth});
    }
    return thread;
}

void Recorder::retire_thread(Thread& thread) {
    const Lock lock;
    mpitap_note.thread = nullptr;
    // A fibre that has yielded inside a call may finish it on another thread.
    if (thread.any_open_lane() == nullptr) {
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

Lane& Recorder::add_inner_lane(Lane& outer) {
    const Lock lock;
    outer.inner = std::make_unique<Lane>(outer.thread, *vector_, *writer_, outer.depth + 1);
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
    for (Lane* lane = &thread.outermost; lane != nullptr; lane = lane->inner.get()) {
        lane->writes_through = exiting_;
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
    Mapping::guard();  // only now, after MPI's own handlers
    if (is_concurrent) {
        SpinLock::needed = true;
    }
    ++open_sessions_;
    Definitions news;
    if (!writer_->membership().confirmed) {
        selected_ = membership.selected =
            !settings_.ranks || settings_.ranks->contains(membership.rank);
        news.membership = std::move(membership);
        ++epoch;
    }
    if (std::exchange(finalized_, false)) {
        news.termination = Termination{};
    }
    writer_->define(std::move(news));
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
    say_termination({Ending::finalized, 0});
    finalized_ = true;
    if (is_alive()) {
        close();
    }
}

void Recorder::say_termination(Termination termination) {
    const Lock lock;
    if (is_alive() && mpitap_note.thread != nullptr) {
        write_finished(*mpitap_note.thread);
    }
    // MPI_Abort may itself call exit.
    if (finalized_ || (aborted_ && termination.ending == Ending::exited)) {
        return;
    }
    aborted_ = termination.ending == Ending::aborted;
    if (is_alive()) {
        Definitions news;
        news.termination = termination;
        writer_->define(std::move(news));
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

void Recorder::complain(const std::string& topic, const std::string& sentence) const {
    complain_once(job_folder_name(describe_process(settings_.level)), topic, sentence);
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
            complain("trouble",
                     cause.what() + std::string("; the job runs untraced. Set MPITAP_DIR "
                                                "to a folder with room that you can write to"));
        }
    } catch (const std::exception&) {
        // Without memory, nothing more can be said.
    }
}

}  // namespace mpitap
