// Keeps room under the limit on locked memory for UCX's own buffers. UCX registers them as it goes,
// and if it cannot, it neither fails nor makes progress.
#pragma once

#include <cstddef>

namespace nabe::net::ucx {

// Throws std::runtime_error, naming the limit, unless `bytes` more may be pinned with room to
// spare.
void require_room_to_pin(size_t bytes);

}  // namespace nabe::net::ucx
