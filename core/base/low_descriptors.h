// Keeps a plugin's descriptors clear of the low numbers, which shells and programs hand out as they
// please. A standard stream that was closed stays taken, and goes on refusing reads and writes.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <vector>

#include "core/base/machine.h"
#include "pshm/region.h"

namespace nabe {

// Until the result is destroyed.
[[nodiscard]] inline std::vector<pshm::Descriptor> occupy_low_descriptors() {
  // Under a low limit, the plugins need every number.
  const int highest = limit_on(RLIMIT_NOFILE) >= 128 ? 31 : STDERR_FILENO;
  std::vector<pshm::Descriptor> held;
  for (int number = 0; number >= 0 && number < highest;) {
    number = open("/", O_PATH | O_CLOEXEC);
    if (number > STDERR_FILENO) held.emplace_back(number);
  }
  return held;
}

}  // namespace nabe
