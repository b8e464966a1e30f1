#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/support/file.hpp"

namespace mpitap::buffer {

/// A file in the job folder that only grows. Anything may happen to it while the program runs,
/// and none of it may harm the program. Failures are system errors.
class JobFile {
public:
    /// Creates it, and its folder if that is gone.
    explicit JobFile(const std::string& path);
    JobFile(const JobFile&) = delete;
    JobFile& operator=(const JobFile&) = delete;
    ~JobFile();

    [[nodiscard]] const File& file() const { return file_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// False once it has been deleted or cut, or the program has closed our descriptor.
    [[nodiscard]] bool is_intact() const;
    /// Whether the disk would keep `reserve` bytes free, or a tenth of its size if that is less.
    [[nodiscard]] bool has_room(std::uint64_t bytes, std::uint64_t reserve) const;

    /// All of it, or none.
    void append(std::string_view bytes);
    /// Appends zeroes whose blocks exist, so that writing to a mapping of them cannot fail.
    void allocate(std::uint64_t bytes);
    void remove() const;

private:
    void check_size_limit(std::uint64_t bytes) const;
    [[noreturn]] void fail(int code) const;

    File file_;
    dev_t device_ = 0;
    ino_t inode_ = 0;
    std::uint64_t size_ = 0;
};

}  // namespace mpitap::buffer
