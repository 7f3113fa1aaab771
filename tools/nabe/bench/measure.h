// Times one kernel at one size, and checks what it did.
#pragma once

#include <chrono>
#include <optional>

#include "tools/nabe/bench/kernel.h"

namespace nabe::bench {

// Nanoseconds an operation, as the slowest rank saw each batch.
struct Timing {
  double median;
  double best;
  double worst;
  bool correct;
};

// Collective, with the same result on every rank. It takes about `time`, or a few operations if
// that is longer. Gives nothing if the kernel cannot run here.
std::optional<Timing> measure(Workspace& workspace, const Kernel& kernel, size_t bytes,
                              std::chrono::nanoseconds time);

}  // namespace nabe::bench
