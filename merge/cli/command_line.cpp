// The only file that knows CLI11.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/support/progress.hpp"
#include "merge/cli/command.hpp"
#include "merge/cli/help.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

void declare(const Option& option, CLI::App& parser) {
    const std::string names =
        option.letter == 0 ? option.name : std::string{'-', option.letter, ','} + option.name;
    CLI::Option* declared = option.is_flag() ? parser.add_flag(names) : parser.add_option(names);
    declared->required(option.is_required())->take_all();
    if (option.is_positional() && option.is_repeatable()) {
        declared->expected(1, -1)->allow_extra_args();
    }
}

void declare(const Command& command, CLI::App& app) {
    CLI::App* parser = app.add_subcommand(command.name);
    parser->positionals_at_end(command.wraps_a_command);
    for (const Option& option : command.options) {
        declare(option, *parser);
    }
}

Arguments arguments_of(const Command& command, const CLI::App& parser) {
    Arguments arguments;
    for (const Option& option : command.options) {
        for (const std::string& value : parser.get_option(option.name)->results()) {
            arguments.add(option.name, value);
        }
    }
    return arguments;
}

int parse_and_run(int argc, const char* const* argv) {
    const std::vector<Command> commands = all_commands();
    CLI::App app;
    app.ignore_case()->require_subcommand(0, 1)->set_version_flag("--version", "");
    for (const Command& command : commands) {
        declare(command, app);
    }
    const auto chosen = [&]() -> const Command* {
        const auto found = std::find_if(commands.begin(), commands.end(), [&](const Command& one) {
            return app.got_subcommand(one.name);
        });
        return found == commands.end() ? nullptr : &*found;
    };
    try {
        app.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
        render::print(chosen() == nullptr ? overview(commands) : help(*chosen()));
        return exit_status::done;
    } catch (const CLI::CallForVersion&) {
        render::print("mpitap " MPITAP_VERSION "\n");
        return exit_status::done;
    } catch (const CLI::ParseError& error) {
        throw Error(ErrorKind::usage,
                    chosen() == nullptr
                        ? "'" + std::string(argv[1]) + "' is not a command; see 'mpitap --help'"
                        : error.what() + ("; see 'mpitap " + chosen()->name + " --help'"));
    }
    if (chosen() == nullptr) {
        render::print(overview(commands));
        return exit_status::wrong_usage;
    }
    return chosen()->run(arguments_of(*chosen(), *app.get_subcommand(chosen()->name)));
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
    progress = {render::show_progress, render::clear_progress};
    try {
        return parse_and_run(argc, argv);
    } catch (const std::exception& error) {
        render::notice(error.what());
        return exit_status::of(error);
    }
}

}  // namespace mpitap::cli
