// A child that is forked before MPI starts may become the rank, and takes over its parent's events.
#include "interpose/buffer/identity.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::recorder {

/// Lives across a fork whose child may yet start MPI.
struct Recorder::Fork {
    Lock lock;
    Stream::Snapshot events;
};

void Recorder::watch_forks() {
    static thread_local Fork* fork = nullptr;
    const auto before = [] {
        Thread* const own = mpitap_thread.thread;
        if (!Recorder::instance().may_act() ||
            (own != nullptr && own->any_open_context() != nullptr)) {
            return;
        }
        shielded([&] {
            auto prepared = std::make_unique<Fork>();
            if (!Recorder::instance().writer_->membership().confirmed) {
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
            shielded([&] { Recorder::instance().continue_in_child(*prepared); });
        } else {
            Recorder::instance().state_ = State::child_of_rank;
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
    Thread* const own = threads_ = mpitap_thread.thread;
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
    Process process = buffer::describe_process(settings_.level);
    process.forked_from = parent.id;
    process.start = parent.start;
    if (process.launcher.empty()) {
        process.job_key = parent.job_key;
    }
    writer_->reopen(process, buffer::launcher_membership(process));
    vector_->start_file();
    mpitap_thread.thread->outermost.recording.flush();
}

}  // namespace mpitap::recorder
