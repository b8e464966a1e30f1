#pragma once

#include <string>
#include <vector>

#include "merge/cli/command.hpp"

namespace mpitap::cli {

/// "mpitap dump [OPTIONS] TRACE"
std::string synopsis(const Command& command);
/// "-o, --output FILE"
std::string signature(const Option& option);

/// For `mpitap --help` and `mpitap COMMAND --help`.
std::string overview(const std::vector<Command>& commands);
std::string help(const Command& command);

}  // namespace mpitap::cli
