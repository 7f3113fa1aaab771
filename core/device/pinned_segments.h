// The neighborhood's attached host segments, pinned for one device block by block as its copies
// reach them. Nabe pins a mapping of its own, so a program can still pin its segment itself.
// Not thread-safe.
#pragma once

#include <unordered_map>

#include "core/device/device.h"
#include "pshm/region.h"

namespace nabe::device {

// Where the attached segments are. They stay there until the job is left.
struct AttachedMemory {
  uint64_t extent = 0;  // in the neighborhood's region
  std::span<std::byte> all;
  std::span<std::byte> own;  // a second mapping of the part at `own_offset`
  size_t own_offset = 0;
};
void note_attached(const AttachedMemory& memory);

class PinnedSegments {
 public:
  explicit PinnedSegments(const Device& device) : device_(device) {}

  // The range's first bytes, as many as one copy can move, and where they are pinned if they are.
  std::span<std::byte> first_part(std::span<std::byte> range);

 private:
  struct PinnedBlock {
    pshm::Mapping mapping;
    Held<void> pin;  // null if the driver refused
  };

  const Device& device_;
  std::unordered_map<size_t, PinnedBlock> blocks_;  // by offset in the extent
};

}  // namespace nabe::device
