// Memory kinds, and the steps in a segment's life that are particular to device memory.
#pragma once

#include "core/segment/segments.h"

namespace nabe {

namespace device {
class Copier;
}

// One device's memory. Its segments keep the device open by themselves, so they may outlive it.
struct MemoryKind {
  std::shared_ptr<device::Copier> copier;
  Notes notes;
};

// The first three throw Refusal.
namespace segments {

MemoryKind& create_kind(int device_number);
MemoryKind& live_kind(const void* handle);
// Gives the segment its memory and its description, and exposes it if the network card reaches it.
void put_on_device(Segment& segment, const MemoryKind& kind, void* address, size_t size);

void destroy_kind(const MemoryKind& kind);
// Whether neighbours may have mapped memory that the program has since freed.
bool is_shared_and_freed(const Segment& segment);
// Returns once no neighbour has the segment mapped, so that its memory can be freed.
void recall_from_neighbours(const Segment& segment, const char* call);

}  // namespace segments
}  // namespace nabe
