#pragma once

#include <string>
#include <string_view>

namespace mpitap::viewer {

/// The files of page/ as one, around this JSON.
std::string page_with(std::string_view data);

}  // namespace mpitap::viewer
