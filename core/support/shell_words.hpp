// Splits a shell's command line, as far as that is possible without running it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace mpitap::inline support {

struct ShellWord {
    std::string text;
    std::vector<std::size_t> origins;  // for each character, where the caller found it
};

using ShellCommand = std::vector<ShellWord>;

/// The script's simple commands. Quotes are removed, and so are the delimiters of `$(...)` and of
/// backquotes, whose contents stay in one word. Nothing is expanded.
std::vector<ShellCommand> shell_commands(const ShellWord& script);

}  // namespace mpitap::inline support
