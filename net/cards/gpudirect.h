// Whether a network is opened so that its card can reach device memory. That starts CUDA and slows
// host transfers, and it cannot be added later, so the user has to ask, with NABE_GPUDIRECT.
#pragma once

#include <atomic>

namespace nabe::net {

inline constexpr const char* kGpuDirectUnasked =
    "the card was not opened for device memory; set NABE_GPUDIRECT=1";

inline std::atomic<bool> gpudirect_wanted = false;

// For a plugin's nabe_net_device_table.
inline void want_devices(int wanted) { gpudirect_wanted = wanted != 0; }

}  // namespace nabe::net
