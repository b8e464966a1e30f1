// A command is data, from which come its parsing, its help, the manual page and shell completion.
//
// merge/cli/commands/NAME.cpp defines `Command NAME_command()`; for an analysis that is one call to
// analysis_command() of inspect.hpp.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/error.hpp"

namespace mpitap::cli {

enum class Occurs : std::uint8_t { optionally, once, any_number, at_least_once };

struct Option {
    std::string name;   // "--output", or "TRACE" for a positional argument
    std::string value;  // what help shows in its place: "FILE", "text|csv"; empty for a flag
    std::string description;
    Occurs occurs = Occurs::optionally;
    char letter = 0;  // of the short form

    [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
    [[nodiscard]] bool is_flag() const { return !is_positional() && value.empty(); }
    [[nodiscard]] bool is_repeatable() const { return occurs >= Occurs::any_number; }
    [[nodiscard]] bool is_required() const {
        return occurs == Occurs::once || occurs == Occurs::at_least_once;
    }
};

using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

/// What the user typed, by Option::name.
class Arguments {
public:
    void add(const std::string& name, std::string value);

    [[nodiscard]] bool has(std::string_view name) const { return !values(name).empty(); }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    [[nodiscard]] const std::vector<std::string>& values(std::string_view name) const;

    /// `parse(value)`, if the option was given. An error gains the option's name.
    template <typename Parse>
    auto parsed(std::string_view name, const Parse& parse) const
        -> std::optional<decltype(parse(std::string()))> {
        try {
            return has(name) ? std::optional(parse(values(name).back())) : std::nullopt;
        } catch (const Error& error) {
            throw Error(error.kind(), std::string(name) + ": " + error.what());
        }
    }

private:
    std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

namespace exit_status {
inline constexpr int done = 0;
inline constexpr int failed = 1;       // any Error but a usage error
inline constexpr int wrong_usage = 2;  // ErrorKind::usage

inline int of(const std::exception& error) {
    const auto* const own = dynamic_cast<const Error*>(&error);
    return own != nullptr && own->kind() == ErrorKind::usage ? wrong_usage : failed;
}
}  // namespace exit_status

struct Command {
    std::string name;
    std::string summary;  // one line, without a full stop
    Options options;
    /// Returns the exit status, or throws an Error.
    std::function<int(const Arguments&)> run;
    std::string details{};  // a paragraph for its help and the manual page
    /// Its last positional argument is another command line, whose options are not ours.
    bool wraps_a_command = false;
};

/// In the order of the help.
std::vector<Command> all_commands();

/// Parses, runs the chosen command, reports any error and returns the exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace mpitap::cli
