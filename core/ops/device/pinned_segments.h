// The neighborhood's attached host segments, pinned for one device block by block as its copies
// reach them. Nabe pins a mapping of its own, so a program can still pin its segment itself.
// Not thread-safe.
#pragma once

#include <unordered_map>

#include "core/ops/device/device.h"
#include "core/transport/shm/attached_segments.h"

namespace nabe::device {

class PinnedSegments {
 public:
  PinnedSegments(const Device& device, const std::atomic<const AttachedSegments*>& attached)
      : device_(device), attached_(attached) {}

  // The range's first bytes, as many as one copy can move, and where they are pinned if they are.
  std::span<std::byte> first_part(std::span<std::byte> range);

 private:
  struct PinnedBlock {
    pshm::Mapping mapping;
    Held<void> pin;  // null if the driver refused
  };

  const Device& device_;
  const std::atomic<const AttachedSegments*>& attached_;
  std::unordered_map<size_t, PinnedBlock> blocks_;  // by offset in the extent
};

}  // namespace nabe::device
