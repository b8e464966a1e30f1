// Commands whose work goes to all cores and, under a launcher, to all of its ranks.
#pragma once

#include <functional>

#include "core/support/workers.hpp"
#include "merge/cli/command.hpp"

namespace mpitap::cli {

/// --jobs
Option jobs_option();
/// --jobs, --alone
Options sharing_options();

/// Runs `work` in this process, with the threads that --jobs asks for.
void work_alone(const Arguments& arguments, const std::function<void()>& work);
/// Runs `work` on every worker. If it fails on one, all end.
void share_work(const Arguments& arguments, const std::function<void(Workers&)>& work);

}  // namespace mpitap::cli
