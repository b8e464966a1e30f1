#pragma once

#include <map>
#include <string>
#include <vector>

namespace mpitap::launch {

// Exit statuses, as a shell gives them.
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;

/// A command line, and the variables that it gets besides ours.
struct Invocation {
    std::vector<std::string> words;
    std::map<std::string, std::string> variables;
};

/// From our own environment; the fallback if it is unset or empty.
std::string inherited_value(const char* name, const char* fallback = "");

/// Runs it on our own standard streams, passing signals on. Returns its status as a shell would,
/// also where it could not be started. No other thread may exist yet.
int run_child(const Invocation& invocation);

}  // namespace mpitap::launch
