#pragma once

#include <string>
#include <string_view>

namespace mpitap::buffer {

/// Prints one line on standard error, unless a process of this job on this host has already
/// warned about that topic.
void warn_once(std::string_view job, std::string_view topic, const std::string& sentence);

}  // namespace mpitap::buffer
