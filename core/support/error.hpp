#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>

namespace mpitap::inline support {

enum class ErrorKind : std::uint8_t {
    usage,    // the user asked for something that makes no sense
    system,   // the operating system refused
    foreign,  // an input is not what it should be: missing, empty, another program's
    damaged,  // an input is ours but does not decode
    too_new,  // an input has a later format version
    limit,    // an input is past a stated limit
};

/// The project's one error type. The cause names the file, what is wrong and the next step.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& cause) : std::runtime_error(cause), kind_(kind) {}

    [[nodiscard]] ErrorKind kind() const { return kind_; }

private:
    ErrorKind kind_;
};

/// "cannot write a/b: No space left on device", from the `errno` of the call that just failed.
inline Error system_error(const std::string& action, int code = errno) {
    return {ErrorKind::system, action + ": " + std::generic_category().message(code)};
}

}  // namespace mpitap::inline support
