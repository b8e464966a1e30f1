#pragma once

#include <string>
#include <string_view>

namespace mpitap {

/// Prints one line on standard error, unless a process of this job on this host has already
/// complained about that topic.
void complain_once(std::string_view job, std::string_view topic, const std::string& sentence);

}  // namespace mpitap
