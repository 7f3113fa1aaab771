// Put and get with device memory at either end, or both. A transfer takes the first route that is
// open to it:
//   1. The peer's segment is mapped here, so the device copies.
//   2. The network card reaches both ends.
//   3. The local end is on a device. It is staged through host buffers, each of which goes on by
//      this list.
//   4. Only the peer's end is, and the transfer is large. The peer stages it, and reads or writes
//      the local end by RMA.
//   5. The data travels in messages.
#pragma once

#include "core/event/event.h"
#include "core/segment/directory.h"

namespace nabe::rma {

struct DeviceTransfer {
  bool is_put;
  Target target;  // the local bytes are on a device if its local endpoint has a device segment
  const void* remote;
  const void* local;
  size_t size;  // above zero
};

inline bool involves_device(const Target& target, const SegmentView& segment) {
  return segment.on_device() || directory.has_device_segment(target.local_endpoint);
}

// Returns false only if it was immediate and found no room. The caller has entered.
bool start(const DeviceTransfer& transfer, const Completion& completion, const Reason& reason,
           bool immediate);

// Has a neighbour unmap the device segment at one of this rank's endpoints.
void ask_to_unmap(const Peer& neighbour, uint32_t endpoint, Counter& done, const Reason& reason);

}  // namespace nabe::rma
