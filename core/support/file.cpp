#include "core/support/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "core/support/error.hpp"

namespace mpitap::inline support {

File::File(std::string path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) {
        const int code = errno;
        throw system_error(((flags & O_CREAT) != 0 ? "cannot create " : "cannot open ") + path_,
                           code);
    }
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
}

File::~File() {
    if (is_open()) {
        ::close(descriptor_);
    }
}

void File::close() {
    if (::close(std::exchange(descriptor_, -1)) != 0) {
        throw system_error("cannot write " + path_);
    }
}

std::uint64_t File::size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) {
        throw system_error("cannot read " + path_);
    }
    return static_cast<std::uint64_t>(status.st_size);
}

std::string_view File::read(std::uint64_t offset, std::size_t bytes, std::string& buffer) const {
    if (buffer.size() < bytes) {
        buffer.resize(bytes);
    }
    std::size_t done = 0;
    while (done < bytes) {
        const ssize_t step = TEMP_FAILURE_RETRY(
            pread(descriptor_, &buffer[done], bytes - done, static_cast<off_t>(offset + done)));
        if (step < 0) {
            throw system_error("cannot read " + path_);
        }
        if (step == 0) {
            break;
        }
        done += static_cast<std::size_t>(step);
    }
    return {buffer.data(), done};
}

void File::write(std::uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t step = TEMP_FAILURE_RETRY(
            pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
        if (step < 0) {
            throw system_error("cannot write " + path_);
        }
        offset += static_cast<std::uint64_t>(step);
        bytes.remove_prefix(static_cast<std::size_t>(step));
    }
}

}  // namespace mpitap::inline support
