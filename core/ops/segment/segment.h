// A segment, and an endpoint that one may be bound to.
#pragma once

#include "core/ops/device/segment.h"
#include "core/ops/team/team.h"

namespace nabe {

struct Endpoint;

struct Segment {
  std::span<std::byte> memory;
  Notes notes;
  std::vector<Endpoint*> endpoints;
  Block block;  // the memory, or a device segment's description; empty for the program's own
  std::shared_ptr<const device::Mapped> on_device;  // null in host memory
  Window window;
  std::vector<Window> local_windows;  // on its endpoints' own networks
};

struct Endpoint {
  uint32_t index = 0;
  Notes notes;
  Segment* segment = nullptr;
};

// Why a call could not be done, which it returns to the program. No text: it has been reported.
struct Refusal : std::runtime_error {
  enum Cause { kBadArgument, kResource };
  Refusal(Cause why, const std::string& text) : std::runtime_error(text), cause(why) {}
  Cause cause;
};

}  // namespace nabe
