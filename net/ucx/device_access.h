// Whether a worker is opened for CUDA memory, and whether its card has really registered a range.
// ucp_mem_map succeeds on any address that it is told is a device's, so its answer proves nothing.
#pragma once

#include <string>

#include "net/ucx/messages.h"

namespace nabe::net::ucx {

struct DeviceFacts {
  bool has_rma;           // the worker uses UCX's puts and gets
  bool wanted;            // NABE_GPUDIRECT
  unsigned major, minor;  // of the UCX that is loaded
  const char* protocols;  // UCX_PROTO_ENABLE, or null
};

// Why the worker is not to be opened for device memory; or nothing.
std::string objection_to_devices(const DeviceFacts& facts);

// Both are packed remote keys. Whether every memory domain that has registered the host memory, as
// the card's has, has also registered the device memory.
bool same_domains_reach(Bytes host_key, Bytes device_key);

}  // namespace nabe::net::ucx
