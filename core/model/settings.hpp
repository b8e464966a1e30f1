// Each setting is declared here once, for the library, the flags of `mpitap run` and the manual.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/rank_list.hpp"

namespace mpitap::inline model {

enum class Level : std::uint8_t { regions, standard, all };

struct Settings {
    std::string directory;
    Level level = Level::standard;
    std::optional<RankList> ranks;  // all, if none
    bool start_paused = false;
    int callers = 1;
    std::uint64_t reserve_bytes = 0;
};

struct Setting {
    const char* variable;
    const char* flag;   // of `mpitap run`
    const char* value;  // what help shows in its place
    const char* fallback;
    const char* description;
    /// Throws a usage error that says what is allowed.
    void (*parse)(std::string_view text, Settings& into);
};

extern const std::array<Setting, 6> all_settings;

/// Reads the environment. A bad value is reported to `complain`, and its default is used.
Settings read_settings(const std::function<void(const std::string&)>& complain);

/// Set by `mpitap run` to a unique id, which then starts the name of each job folder.
inline constexpr const char* run_id_variable = "MPITAP_RUN_ID";

}  // namespace mpitap::inline model
