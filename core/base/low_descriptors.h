// Keeps a plugin's descriptors clear of the low numbers, which shells and programs hand out as they
// please. A standard stream that was closed stays taken, and goes on refusing reads and writes.
#pragma once

#include <vector>

#include "pshm/region.h"

namespace nabe {

// Until the result is destroyed.
[[nodiscard]] std::vector<pshm::Descriptor> occupy_low_descriptors();

}  // namespace nabe
