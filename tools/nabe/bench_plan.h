// Turns the names and sizes given to `nabe bench` into the points to measure.
#pragma once

#include <vector>

#include "tools/nabe/bench/kernel.h"
#include "tools/nabe/commands.h"

namespace nabe::command {

struct Series {
  const bench::Kernel* kernel;
  std::vector<size_t> sizes;  // ascending, and never empty
};

// In the order of `--list`. Throws UsageError, also if nothing is left to measure.
std::vector<Series> plan_bench(const BenchOptions& options);

}  // namespace nabe::command
