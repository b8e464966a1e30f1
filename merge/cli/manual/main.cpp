// Run by the build: writes the manual page and the bash completion from the commands' declarations.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/model/settings.hpp"
#include "merge/cli/help.hpp"

namespace mpitap::cli {
namespace {

/// One line of text for roff, which must not take it for a request.
std::string roff(std::string_view text) {
    std::string line = "\\&";
    for (const char character : text) {
        line += character == '\\'   ? "\\e"
                : character == '-'  ? "\\-"
                : character == '\'' ? "\\(aq"
                                    : std::string(1, character);
    }
    return line + "\n";
}

std::string term(std::string_view name, std::string_view meaning) {
    return ".TP\n.B\n" + roff(name) + roff(meaning);
}

std::string manual_page(const std::vector<Command>& commands) {
    std::string page =
        ".TH MPITAP 1 \"\" \"mpitap " MPITAP_VERSION
        "\"\n.ad l\n.nh\n"
        ".SH NAME\nmpitap \\- trace MPI programs and explain the traces\n.SH SYNOPSIS\n.nf\n";
    for (const Command& command : commands) {
        page += roff(synopsis(command));
    }
    page += ".fi\n.SH DESCRIPTION\n" +
            roff(
                "mpitap records the MPI calls of an unmodified program, however the job ends, and "
                "merges them into one file. Results go to standard output, and notices to standard "
                "error.") +
            ".SH COMMANDS\n";
    for (const Command& command : commands) {
        page += ".SS " + command.name + "\n" + roff(command.summary);
        page += command.details.empty() ? "" : ".PP\n" + roff(command.details);
        for (const Option& option : command.options) {
            page += term(signature(option), option.description);
        }
    }
    page += ".SH ENVIRONMENT\n";
    for (const Setting& setting : all_settings) {
        page += term(setting.variable,
                     fmt::format("{} (default: {})", setting.description, setting.fallback));
    }
    return page + ".SH EXIT STATUS\n" + term("0", "Done, also on a trace with gaps") +
           term("1", "Failed") + term("2", "Wrong usage") + ".PP\n" +
           roff("'mpitap run' returns the status of its command.") + ".SH EXAMPLES\n.nf\n" +
           roff("mpitap run -- mpiexec -n 4 ./app") + roff("mpitap summary app.mpitap") +
           roff("mpitap report app.mpitap") + ".fi\n";
}

/// An arm of a `case` on "COMMAND PREVIOUS-WORD" that completes the option's value.
std::string value_arm(const Command& command, const Option& option) {
    std::string pattern = fmt::format("'{} {}'", command.name, option.name);
    pattern += option.letter == 0 ? "" : fmt::format("|'{} -{}'", command.name, option.letter);
    std::string choices = option.value;
    std::replace(choices.begin(), choices.end(), '|', ' ');
    const bool is_path = choices == "FILE" || choices == "PATH" || choices == "DIR";
    return fmt::format("    {}) {} ;;\n", pattern,
                       choices != option.value ? "words='" + choices + "'"
                       : is_path               ? "return"
                                               : "compopt +o default; return");
}

std::string completion(const std::vector<Command>& commands) {
    std::string names;
    std::string values;
    std::string options;
    for (const Command& command : commands) {
        names += command.name + " ";
        options += "    '" + command.name + " '*) [[ $current == -* ]] && words='--help";
        for (const Option& option : command.options) {
            options += option.is_positional() ? "" : " " + option.name;
            values += option.is_positional() || option.is_flag() ? "" : value_arm(command, option);
        }
        options += "' ;;\n";
    }
    return fmt::format(R"(# bash completion for mpitap
_mpitap() {{
    local current=$2 previous=$3 words='' place
    for ((place = 2; place < COMP_CWORD; place++)); do
        if [[ ${{COMP_WORDS[place]}} == -- ]]; then
            # What follows is another command, which bash-completion can take over.
            declare -F _command_offset >/dev/null && _command_offset $((place + 1))
            return
        fi
    done
    case "${{COMP_WORDS[1]}} $previous" in
{}{}    esac
    ((COMP_CWORD == 1)) && words='{}--help --version'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _mpitap mpitap
)",
                       values, options, names);
}

bool save(const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    return (std::ofstream(path) << text).flush().good();
}

}  // namespace
}  // namespace mpitap::cli

int main(int argc, char** argv) {
    using namespace mpitap;
    using namespace mpitap::cli;
    const std::vector<Command> commands = all_commands();
    const bool saved =
        argc == 3 && save(argv[1], manual_page(commands)) && save(argv[2], completion(commands));
    return saved ? exit_status::done : exit_status::failed;
}
