// The `device` group of `nabe bench`. It times its baselines through the device plugin, so it
// stands apart from the other groups, which use only GASNet-EX.
#pragma once

#include "tools/nabe/bench/kernel.h"

namespace nabe::command {

void add_device_kernels(bench::Kernels& kernels);

}  // namespace nabe::command
