#include "core/model/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::inline model {
namespace {

constexpr std::uint64_t most_callers = 32;
constexpr std::uint64_t most_reserve_mib = 1U << 30;

}  // namespace

constexpr std::array<Setting, 6> all_settings{{
    {"MPITAP_DIR", "--dir", "DIR", "mpitap-traces", "Where each job gets its folder",
     [](std::string_view text, Settings& into) { into.directory = text; }},
    {"MPITAP_LEVEL", "--level", "LEVEL", "default",
     "What is recorded: regions (no MPI calls), default, or all (local calls too)",
     [](std::string_view text, Settings& into) {
         into.level = static_cast<Level>(choose(text, {"regions", "default", "all"}));
     }},
    {"MPITAP_RANKS", "--ranks", "LIST", "all", "The ranks that record, such as 0,16-31",
     [](std::string_view text, Settings& into) {
         into.ranks =
             normalized(text) == "all" ? std::nullopt : std::optional(RankList::parse(text));
     }},
    {"MPITAP_START", "--start", "STATE", "recording",
     "recording, or paused until the program resumes",
     [](std::string_view text, Settings& into) {
         into.start_paused = choose(text, {"recording", "paused"}) == 1;
     }},
    {"MPITAP_CALLERS", "--callers", "N", "1", "Stack frames recorded for each call",
     [](std::string_view text, Settings& into) {
         into.callers = std::max(1, static_cast<int>(parse_whole_number(text, 0, most_callers)));
     }},
    {"MPITAP_RESERVE_MIB", "--reserve-mib", "N", "1024",
     "Free space left to the job, at most a tenth of the disk; below it only the newest events "
     "are kept",
     [](std::string_view text, Settings& into) {
         into.reserve_bytes = parse_whole_number(text, 0, most_reserve_mib) << 20U;
     }},
}};

Settings read_settings(const std::function<void(const std::string&)>& complain) {
    Settings settings;
    for (const Setting& setting : all_settings) {
        setting.parse(setting.fallback, settings);
        const char* text = std::getenv(setting.variable);
        if (text == nullptr || trimmed(text).empty()) {
            continue;
        }
        try {
            setting.parse(text, settings);
        } catch (const Error& error) {
            complain(std::string(setting.variable) + ": " + error.what() + "; using '" +
                     setting.fallback + "'");
        }
    }
    return settings;
}

}  // namespace mpitap::inline model
