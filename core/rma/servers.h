// What a rank does to its own segment for a peer that cannot reach it directly.
// A request is checked in full, against that segment, before any of it is done.
#pragma once

#include <vector>

#include "core/am/message.h"
#include "core/rma/run_list.h"
#include "core/segment/directory.h"

namespace nabe::rma {

enum class Service : uint8_t {
  kScatter,  // data, a run list, and its size as 64 bits; nothing comes back
  kGather,   // a run list; its data comes back
  kAtomic,   // an AtomicRequest; the old value comes back, as 64 bits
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

// Appends the answer, or returns false and does nothing.
bool serve(Service service, Bytes request, const SegmentView& segment,
           std::vector<std::byte>& answer);

}  // namespace nabe::rma
