#include "merge/cli/help.hpp"

#include <algorithm>

#include "merge/render/text_layout.hpp"

namespace mpitap::cli {

std::string synopsis(const Command& command) {
    std::string text = "mpitap " + command.name + " [OPTIONS]";
    for (const Option& option : command.options) {
        if (option.is_positional()) {
            const std::string word = option.name + (option.is_repeatable() ? "..." : "");
            text += command.wraps_a_command ? " -- " : " ";
            text += option.is_required() ? word : "[" + word + "]";
        } else if (option.is_required()) {
            text += " " + option.name + " " + option.value;
        }
    }
    return text;
}

std::string signature(const Option& option) {
    std::string text = option.letter == 0 ? "" : std::string{'-', option.letter, ',', ' '};
    text += option.name;
    return option.is_positional() || option.is_flag() ? text : text + " " + option.value;
}

std::string overview(const std::vector<Command>& commands) {
    std::vector<render::Definition> entries;
    entries.reserve(commands.size());
    for (const Command& command : commands) {
        entries.push_back({command.name, command.summary});
    }
    return "mpitap traces unmodified MPI programs and explains the traces.\n\n"
           "  mpitap run -- mpiexec -n 4 ./app\n"
           "  mpitap summary app.mpitap\n\nCommands:\n" +
           render::definition_list(entries) +
           "\n'mpitap COMMAND --help' lists a command's options.\n";
}

std::string help(const Command& command) {
    std::vector<render::Definition> entries;
    entries.reserve(command.options.size());
    for (const Option& option : command.options) {
        entries.push_back({signature(option), option.description});
    }
    return command.summary + "\n\nUsage: " + synopsis(command) + "\n\n" +
           (command.details.empty() ? "" : render::wrapped("", command.details) + "\n") +
           render::definition_list(entries);
}

}  // namespace mpitap::cli
