#include "core/ops/device/pinned_segments.h"

#include <algorithm>

namespace nabe::device {
namespace {

// A copy cannot cross from one block to the next, and each further copy costs a few microseconds.
// Pinning backs a whole block, though, and takes about a millisecond.
constexpr size_t kBlockSize = size_t{8} << 20;
// A smaller copy takes about as long from pageable memory.
constexpr size_t kWorthPinning = size_t{64} << 10;

}  // namespace

std::span<std::byte> PinnedSegments::first_part(std::span<std::byte> range) {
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

}  // namespace nabe::device
