#pragma once

#include <filesystem>
#include <string>

namespace mpitap {

/// The libmpitap.so that belongs to this utility, by a path that LD_PRELOAD can hold.
class Preload {
public:
    /// The loader splits that list at spaces and colons. A library with either in its path is
    /// reached through a link, if possible in `shared_folder`, which other hosts may see too.
    Preload(const std::filesystem::path& shared_folder, const std::string& run_id);
    Preload(const Preload&) = delete;
    Preload& operator=(const Preload&) = delete;
    ~Preload();

    /// Ours, then whatever LD_PRELOAD already holds.
    [[nodiscard]] std::string list() const;

private:
    std::filesystem::path folder_;
    bool is_link_ = false;
};

}  // namespace mpitap
