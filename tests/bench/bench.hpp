// A section of scripts/bench is one file, NAME_bench.cpp, that defines measure() and prints rows:
//
//   void mpitap::bench::measure() {
//       const double seconds = median_seconds({{test::utility_path(), "summary", trace}});
//       at_most("`summary` of the demo's trace", 100, seconds * 1e3, "ms");
//   }
#pragma once

#include <string_view>
#include <vector>

#include "tests/support/mpi_job.hpp"

namespace mpitap::bench {

void measure();

// Each prints one row. `detail` follows the figure, in brackets.
void at_most(std::string_view what, double target, double measured, std::string_view unit,
             std::string_view detail = {});
void at_least(std::string_view what, double target, double measured, std::string_view unit,
              std::string_view detail = {});
/// A figure that has no target.
void figure(std::string_view what, double measured, std::string_view unit,
            std::string_view detail = {});

double median(std::vector<double> samples);

/// Of runs that must all succeed, with their output sent to /dev/null.
double median_seconds(test::Command command, int runs = 5);

}  // namespace mpitap::bench
