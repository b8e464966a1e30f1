#pragma once

#include <fcntl.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace mpitap::inline support {

/// An open descriptor. Failures are system errors that name the path.
class File {
public:
    File() = default;
    /// With the flags of open(2); always close-on-exec.
    explicit File(std::string path, int flags = O_RDONLY);
    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::uint64_t size() const;

    /// Reads into `buffer` and returns what was there: less than `bytes` only at the file's end.
    std::string_view read(std::uint64_t offset, std::size_t bytes, std::string& buffer) const;
    void write(std::uint64_t offset, std::string_view bytes) const;

    /// A network file system may report a full disk only now.
    void close();

    /// Forgets the descriptor without closing it.
    void abandon() { descriptor_ = -1; }

private:
    std::string path_;
    int descriptor_ = -1;
};

}  // namespace mpitap::inline support
