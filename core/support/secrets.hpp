#pragma once

#include <string>
#include <vector>

namespace mpitap::inline support {

/// The command line with *** for the value of every environment variable that it sets, and of
/// every option named like a password, token, secret or key; also inside `sh -c` and the like.
/// Traces are passed around, so no command is stored or read without this.
std::vector<std::string> without_secrets(const std::vector<std::string>& command);

}  // namespace mpitap::inline support
