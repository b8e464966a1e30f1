// The job's description in a merged file, of any format version.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

inline constexpr std::string_view job_section = "job";

std::string save_job(const Job& job);

/// None if there are no bytes, or they make no sense.
std::optional<Job> load_job(const std::optional<std::string>& bytes);

/// As it was merged, without looking for damage. Throws a foreign, damaged or too-new error.
Job read_job(const File& file);

}  // namespace mpitap::storage
