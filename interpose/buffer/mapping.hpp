#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "core/support/file.hpp"

namespace mpitap::buffer {

/// Writable memory that never raises SIGBUS at the program, once guard() has been called: a page
/// whose file has failed is replaced with zeroes.
class Mapping {
public:
    /// Anonymous.
    explicit Mapping(std::size_t bytes);
    /// Shared with a file, so that it outlives the process. Throws a system error.
    Mapping(std::size_t bytes, const File& file, std::uint64_t offset);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    [[nodiscard]] void* address() const { return address_; }
    [[nodiscard]] bool has_faulted() const;

    /// Puts our handler in front of whatever handles SIGBUS now.
    static void guard();

    struct Registration;

private:
    void* address_;
    std::size_t bytes_;
    Registration* registration_ = nullptr;
};

}  // namespace mpitap::buffer
