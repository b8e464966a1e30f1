#include "interpose/buffer/warning.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "interpose/buffer/identity.hpp"

namespace mpitap::buffer {
namespace {

/// The disk may be the trouble, so the token is an abstract socket name. Nothing connects to it,
/// and it vanishes with the process.
bool take_token(std::uint64_t token) {
    sockaddr_un address{AF_UNIX, {}};
    ("mpitap-" + hexadecimal(token)).copy(&address.sun_path[1], sizeof address.sun_path - 1);
    const int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(holder, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
        return true;
    }
    const bool taken = errno == EADDRINUSE;
    close(holder);
    return !taken;
}

/// A closed pipe or a file at its size limit would kill the program with a signal.
void write_harmlessly(const std::string& line) {
    sigset_t fatal;
    sigset_t before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    if (write(STDERR_FILENO, line.data(), line.size()) < 0) {
        const timespec at_once{};
        sigtimedwait(&fatal, nullptr, &at_once);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

void warn_once(std::string_view job, std::string_view topic, const std::string& sentence) {
    if (take_token(hash_bytes(topic, hash_bytes(job)))) {
        write_harmlessly("mpitap: " + printable(sentence) + "\n");
    }
}

}  // namespace mpitap::buffer
