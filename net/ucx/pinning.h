// Keeps room under the limit on locked memory for UCX's own buffers. UCX registers them as it goes,
// and if it cannot, it neither fails nor makes progress.
#pragma once

#include "net/host/locked_memory.h"

namespace nabe::net::ucx {

// Its queues have some 10,000 buffers of up to 8 KiB, and its pools grow by a thousand at a time.
inline constexpr size_t kKeptForUcx = size_t{128} << 20;

}  // namespace nabe::net::ucx
