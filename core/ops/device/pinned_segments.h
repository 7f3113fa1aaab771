// The neighborhood's attached host segments, pinned for one device block by block as its copies
// reach them. Nabe pins a mapping of its own, so a program can still pin its segment itself.
// Not thread-safe.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "core/ops/device/device.h"
#include "core/transport/shm/attached_segments.h"

namespace nabe::device {

class PinnedSegments {
 public:
  PinnedSegments(const Device& device, const std::atomic<const AttachedSegments*>& attached)
      : device_(device), attached_(attached) {}

  // The range's first bytes, as many as one copy can move, and where they are pinned if they are.
  std::span<std::byte> first_part(std::span<std::byte> range) {
    const AttachedSegments* memory = attached_;
    const std::optional<size_t> offset = memory ? memory->offset_of(range) : std::nullopt;
    if (!offset) return range;

    const size_t start = *offset / kBlockSize * kBlockSize;
    const size_t size = std::min(kBlockSize, memory->size() - start);
    const size_t common = std::min(range.size(), start + size - *offset);
    auto block = blocks_.find(start);
    if (block == blocks_.end()) {
      if (range.size() < kWorthPinning) return range;
      pshm::Mapping mapping = memory->map(start, size);
      Held<void> pin = device_.pin({mapping.data(), size});
      block = blocks_.emplace(start, PinnedBlock{std::move(mapping), std::move(pin)}).first;
    }
    if (!block->second.pin) return range.first(common);
    return {block->second.mapping.data() + (*offset - start), common};
  }

 private:
  // A copy cannot cross from one block to the next, and each further copy costs a few
  // microseconds. Pinning backs a whole block, though, and takes about a millisecond.
  static constexpr size_t kBlockSize = size_t{8} << 20;
  // A smaller copy takes about as long from pageable memory.
  static constexpr size_t kWorthPinning = size_t{64} << 10;

  struct PinnedBlock {
    pshm::Mapping mapping;
    Held<void> pin;  // null if the driver refused
  };

  const Device& device_;
  const std::atomic<const AttachedSegments*>& attached_;
  std::unordered_map<size_t, PinnedBlock> blocks_;  // by offset in the extent
};

}  // namespace nabe::device
