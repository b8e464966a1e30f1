#include "core/model/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap {
namespace {

constexpr std::uint64_t most_callers = 32;
constexpr std::uint64_t most_reserve_mib = 1U << 30;

std::string normalized(std::string_view text) {
    std::string word(trimmed(text));
    std::transform(word.begin(), word.end(), word.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    return word;
}

std::ptrdiff_t choose(std::string_view text, std::initializer_list<std::string_view> words) {
    const auto* const chosen = std::find(words.begin(), words.end(), normalized(text));
    if (chosen != words.end()) {
        return chosen - words.begin();
    }
    std::string cause = "'" + printable(text) + "' is not one of";
    for (const std::string_view word : words) {
        cause.append(word == *words.begin() ? " " : ", ").append(word);
    }
    throw Error(ErrorKind::usage, cause);
}

std::uint64_t number(std::string_view text, std::uint64_t least, std::uint64_t most) {
    text = trimmed(text);
    std::uint64_t value = 0;
    const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
    if (status != std::errc{} || end != text.end() || value < least || value > most) {
        throw Error(ErrorKind::usage, "'" + printable(text) + "' is not a whole number from " +
                                          std::to_string(least) + " to " + std::to_string(most));
    }
    return value;
}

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
         into.callers = std::max(1, static_cast<int>(number(text, 0, most_callers)));
     }},
    {"MPITAP_RESERVE_MIB", "--reserve-mib", "N", "1024",
     "Free space left to the job, at most a tenth of the disk; below it only the newest events "
     "are kept",
     [](std::string_view text, Settings& into) {
         into.reserve_bytes = number(text, 0, most_reserve_mib) << 20U;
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

}  // namespace mpitap
