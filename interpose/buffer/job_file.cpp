#include "interpose/buffer/job_file.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/support/error.hpp"

namespace mpitap::buffer {
namespace {

File create(const std::string& path) {
    const std::string folder = path.substr(0, path.rfind('/'));
    std::error_code failure;
    std::filesystem::create_directories(folder, failure);
    if (failure) {
        throw system_error("cannot create " + folder, failure.value());
    }
    // A program started with a closed standard stream would print into our file.
    std::array<File, 3> placeholders;
    for (File& placeholder : placeholders) {
        placeholder = File("/", O_PATH);
    }
    return File(path, O_RDWR | O_CREAT | O_EXCL);
}

}  // namespace

JobFile::JobFile(const std::string& path) : file_(create(path)) {
    struct stat status {};
    fstat(file_.descriptor(), &status);
    device_ = status.st_dev;
    inode_ = status.st_ino;
}

JobFile::~JobFile() {
    struct stat status {};
    if (fstat(file_.descriptor(), &status) != 0 || status.st_dev != device_ ||
        status.st_ino != inode_) {
        file_.abandon();  // the number is now the program's
    }
}

bool JobFile::is_intact() const {
    struct stat status {};
    return fstat(file_.descriptor(), &status) == 0 && status.st_dev == device_ &&
           status.st_ino == inode_ && status.st_nlink > 0 &&
           static_cast<std::uint64_t>(status.st_size) >= size_;
}

bool JobFile::has_room(std::uint64_t bytes, std::uint64_t reserve) const {
    struct statvfs disk {};
    if (fstatvfs(file_.descriptor(), &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    const std::uint64_t tenth = disk.f_blocks * disk.f_frsize / 10;
    return disk.f_bavail * disk.f_frsize >= bytes + std::min(reserve, tenth);
}

void JobFile::append(std::string_view bytes) {
    check_size_limit(bytes.size());
    try {
        file_.write(size_, bytes);
    } catch (const Error&) {
        static_cast<void>(ftruncate(file_.descriptor(), static_cast<off_t>(size_)) == 0);
        throw;
    }
    size_ += bytes.size();
}

void JobFile::allocate(std::uint64_t bytes) {
    check_size_limit(bytes);
    const int code =
        posix_fallocate(file_.descriptor(), static_cast<off_t>(size_), static_cast<off_t>(bytes));
    if (code != 0) {
        fail(code);
    }
    size_ += bytes;
}

void JobFile::remove() const { unlink(file_.path().c_str()); }

/// Going past the limit raises SIGXFSZ, which would kill the program.
void JobFile::check_size_limit(std::uint64_t bytes) const {
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + bytes > limit.rlim_cur) {
        fail(EFBIG);
    }
}

void JobFile::fail(int code) const { throw system_error("cannot write " + file_.path(), code); }

}  // namespace mpitap::buffer
