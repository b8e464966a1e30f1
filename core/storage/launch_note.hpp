// What `mpitap run` leaves in each of its job folders: the preamble and one `launch` frame.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpitap::storage {

inline constexpr std::string_view launch_note_magic = "MPITAPln";
inline constexpr std::string_view launch_note_name = "launch.note";

struct LaunchNote {
    std::vector<std::string> command;
    std::optional<std::int32_t> exit_status;  // as a shell gives it; none while it runs
    std::optional<std::int64_t> end_wall_ns;  // since 1970
};

/// Replaces any earlier note. Throws a system error.
void write_launch_note(const std::string& folder, const LaunchNote& note);

/// None if there is no intact note.
std::optional<LaunchNote> read_launch_note(const std::string& folder);

}  // namespace mpitap::storage
