#include "interpose/buffer/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/support/error.hpp"

namespace mpitap::buffer {

/// Reused but never freed, so that the handler can walk the list at any time.
struct Mapping::Registration {
    std::atomic<std::uintptr_t> begin;
    std::atomic<std::uintptr_t> end;  // 0 while unused
    std::atomic<bool> faulted;
    Registration* next = nullptr;
};

namespace {

std::atomic<Mapping::Registration*> registrations;
const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));

// Ours may be installed twice, around a handler that MPI_Init adds and that calls ours in turn.
std::array<struct sigaction, 2> displaced;
std::size_t times_installed = 0;

void* map(void* address, std::size_t bytes, int flags, int descriptor, std::uint64_t offset) {
    return mmap(address, bytes, PROT_READ | PROT_WRITE, flags, descriptor,
                static_cast<off_t>(offset));
}

bool repair(std::uintptr_t address) {
    for (Mapping::Registration* ours = registrations; ours != nullptr; ours = ours->next) {
        if (address >= ours->begin && address < ours->end) {
            const int saved_errno = errno;
            ours->faulted = true;
            void* page = map(reinterpret_cast<void*>(address & ~(page_bytes - 1)), page_bytes,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            errno = saved_errno;
            return page != MAP_FAILED;
        }
    }
    return false;
}

void pass_on(const struct sigaction& handler, int signal, siginfo_t* details, void* context) {
    const bool is_fault = details->si_code > 0;
    if (handler.sa_handler == SIG_IGN && !is_fault) {
        return;
    }
    const bool is_fatal = handler.sa_handler == SIG_DFL || handler.sa_handler == SIG_IGN;
    if (is_fatal || (handler.sa_flags & SA_RESETHAND) != 0) {
        std::signal(signal, SIG_DFL);
    }
    if (is_fatal) {
        if (!is_fault) {  // a fault recurs by itself
            raise(signal);
        }
    } else if ((handler.sa_flags & SA_SIGINFO) != 0) {
        handler.sa_sigaction(signal, details, context);
    } else {
        handler.sa_handler(signal);
    }
}

template <std::size_t installation>
void on_bus_error(int signal, siginfo_t* details, void* context) {
    if (details->si_code <= 0 || !repair(reinterpret_cast<std::uintptr_t>(details->si_addr))) {
        pass_on(displaced[installation], signal, details, context);
    }
}

}  // namespace

Mapping::Mapping(std::size_t bytes)
    : address_(map(nullptr, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), bytes_(bytes) {
    if (address_ == MAP_FAILED) {
        throw system_error("cannot allocate memory for records");
    }
}

Mapping::Mapping(std::size_t bytes, const File& file, std::uint64_t offset)
    : address_(map(nullptr, bytes, MAP_SHARED, file.descriptor(), offset)),
      bytes_(bytes),
      registration_(registrations) {
    if (address_ == MAP_FAILED) {
        throw system_error("cannot map " + file.path());
    }
    while (registration_ != nullptr && registration_->end != 0) {
        registration_ = registration_->next;
    }
    if (registration_ == nullptr) {
        registrations = registration_ = new Registration{{}, {}, {}, registrations};
    }
    registration_->faulted = false;
    registration_->begin = reinterpret_cast<std::uintptr_t>(address_);
    registration_->end = registration_->begin + bytes;
}

Mapping::~Mapping() {
    if (registration_ != nullptr) {
        registration_->end = 0;
    }
    munmap(address_, bytes_);
}

bool Mapping::has_faulted() const { return registration_ != nullptr && registration_->faulted; }

void Mapping::guard() {
    constexpr std::array handlers{on_bus_error<0>, on_bus_error<1>};
    struct sigaction ours {};
    sigaction(SIGBUS, nullptr, &ours);
    if (times_installed == handlers.size() || ours.sa_sigaction == handlers[0]) {
        return;
    }
    // The mask and flags stay those that the displaced handler expects.
    displaced[times_installed] = ours;
    ours.sa_sigaction = handlers[times_installed++];
    ours.sa_flags = static_cast<int>((ours.sa_flags & ~SA_RESETHAND) | SA_SIGINFO);
    sigaction(SIGBUS, &ours, nullptr);
}

}  // namespace mpitap::buffer
