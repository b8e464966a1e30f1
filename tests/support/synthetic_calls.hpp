// The calls of a synthetic job, in true time.
#pragma once

#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {

inline constexpr std::int64_t synthetic_init_end_ns = 20'000'000;
/// Sites are numbered from 1 to this.
inline constexpr std::uint32_t synthetic_sites = 16;

/// When MPI_Finalize begins.
std::int64_t synthetic_finalize_ns(const SyntheticOptions& options);

void make_synthetic_calls(const SyntheticOptions& options, std::int32_t rank,
                          const SyntheticJob::BlockVisitor& visit);

}  // namespace mpitap::test
