// Segments, and the endpoints that they are bound to. The library's own are in the neighborhood's
// region and mapped by every neighbour; one in the program's memory is reached through its owner.
// core/device has what is particular to one on a device.
#pragma once

#include <span>

#include "core/job/block.h"
#include "core/segment/budget.h"
#include "core/team/team.h"

namespace nabe {

namespace device {
struct Mapped;
}  // namespace device

struct Endpoint;
struct MemoryKind;

struct Segment {
  std::span<std::byte> memory;
  Notes notes;
  std::vector<Endpoint*> endpoints;
  Block block;  // the memory, or a device segment's description; empty for the program's own
  std::shared_ptr<const device::Mapped> on_device;  // null in host memory
  nabe_net_window* window = nullptr;
  nabe_net_key key = {};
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

// Each throws Refusal.
namespace segments {

SegmentBudget& budget();

Endpoint& endpoint(uint8_t index);
inline Endpoint& first_endpoint() { return endpoint(0); }
Endpoint& create_endpoint();

// Collective over the job; if one rank's is refused, all are. Zero bytes gives no segment.
// `prepare`, if not null, sees the memory before the network and any other rank can.
Segment* attach(size_t size, const char* call, void (*prepare)(void*, uintptr_t));

// `address` is the program's memory, or null. Without a kind, the memory is the host's.
Segment& create(void* address, size_t size, const MemoryKind* kind);
void destroy(Segment& segment, const char* call);
// UPC++ frees a segment's device memory and never destroys the segment. The device gets that memory
// back only when the neighbours have unmapped it, so this empties every such segment.
void empty_freed(const char* call);
void bind(Endpoint& endpoint, Segment& segment);
// Collective.
void publish(Team& team, std::span<Endpoint* const> endpoints, const char* call);

}  // namespace segments
}  // namespace nabe
