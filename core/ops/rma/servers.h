// What a rank does to its own segment for a peer that cannot reach it directly.
// A request is checked in full, against that segment, before any of it is done.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/directory/directory.h"
#include "core/ops/rma/run_list.h"
#include "core/transport/message.h"

namespace nabe::rma {

enum class Service : uint8_t {
  kScatter,  // data, a run list, and its size as 64 bits; nothing comes back
  kGather,   // a run list; its data comes back
  kAtomic,   // an AtomicRequest; the old value comes back, as 64 bits
  // The rest are for device segments alone, and nothing comes back.
  kPull,   // a RelayRequest: read the asker's window into the segment
  kPush,   // a RelayRequest: write from the segment to the asker's window
  kUnmap,  // nothing: the asker is about to free the segment that it has at this endpoint
};

// The most in a request or an answer.
inline constexpr size_t kMaxService = am::kMaxMedium - 8;

struct AtomicRequest {
  uintptr_t address;
  uint32_t type;
  uint32_t op;
  std::array<std::byte, 8> first;
  std::array<std::byte, 8> second;
};

struct RelayRequest {
  uintptr_t address;  // in the device segment
  uint64_t size;
  uint64_t piece_size;
  nabe_net_key key;  // of the asker's window
  uint64_t offset;   // within that
};

// Copies to or from a device, and returns once the bytes have landed.
using DeviceCopy = std::function<void(void* to, const void* from, size_t size)>;

// Serves the first three. Appends the answer, or returns false and does nothing. `device_copy` is
// for a device segment, and otherwise empty.
bool serve(Service service, Bytes request, const SegmentView& segment,
           std::vector<std::byte>& answer, const DeviceCopy& device_copy = {});
// The request, if it is whole and lies in the segment.
std::optional<RelayRequest> check_relay(Bytes request, const SegmentView& segment);

}  // namespace nabe::rma
