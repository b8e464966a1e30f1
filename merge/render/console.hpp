// Results go to standard output; notices and progress go to standard error.
#pragma once

#include <string_view>

namespace mpitap::render {

/// Unbuffered. Throws a system error, so that a full disk is not taken for success.
void print(std::string_view text);
/// Likewise to any descriptor, which need not be able to seek.
void write_all(int descriptor, std::string_view name, std::string_view text);

/// "mpitap: SENTENCE" on one line, with control characters made harmless.
void notice(std::string_view sentence);

/// "merging 42%" on a terminal, once the work has taken long enough to wonder. For one thread.
void show_progress(std::string_view task, double fraction);
/// Printing anything does this too.
void clear_progress();

}  // namespace mpitap::render
