#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "merge/launch/child.hpp"

namespace mpitap::launch {

/// The libmpitap.so that belongs to this utility, by a path that LD_PRELOAD can hold.
class Preload {
public:
    /// The loader splits that list at spaces and colons. A library with either in its path is
    /// reached through a link, if possible in `shared_folder`, which other hosts may see too.
    Preload(const std::filesystem::path& shared_folder, const std::string& run_id);
    Preload(const Preload&) = delete;
    Preload& operator=(const Preload&) = delete;
    ~Preload();

    [[nodiscard]] std::string library() const;

    /// Sets the variables that load it beside what our own environment preloads.
    void add_to(Invocation& invocation) const;

private:
    std::filesystem::path folder_;
    bool is_link_ = false;
};

/// A value for LD_PRELOAD: our library, then the user's own list.
std::string preload_list(const std::string& ours, std::string_view others);

}  // namespace mpitap::launch
