// NABE_GPUDIRECT: whether a network is opened so that its card can reach device memory. That
// starts CUDA and slows host transfers, and it cannot be added later, so the user has to ask.
#pragma once

namespace nabe::net {

inline constexpr const char* kGpuDirectUnasked =
    "the card was not opened for device memory; set NABE_GPUDIRECT=1";

// Throws on a value that is neither yes nor no.
bool gpudirect_wanted();

}  // namespace nabe::net
