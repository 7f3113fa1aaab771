#include "core/device/pinned_segments.h"

#include <algorithm>
#include <atomic>

#include "core/config/per_job.h"
#include "core/job/job.h"

namespace nabe::device {
namespace {

// A copy cannot cross from one block to the next, and each further copy costs a few microseconds.
// Pinning backs a whole block, though, and takes about a millisecond.
constexpr size_t kBlockSize = size_t{8} << 20;
// A smaller copy takes about as long from pageable memory.
constexpr size_t kWorthPinning = size_t{64} << 10;

// Null until the segments are attached, which other threads' copies need not wait for.
std::atomic<const AttachedMemory*>& attached() {
  return per_job<std::atomic<const AttachedMemory*>>();
}

std::optional<size_t> offset_in(std::span<std::byte> whole, std::span<std::byte> part) {
  const size_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(whole.data());
  if (offset >= whole.size() || part.size() > whole.size() - offset) return std::nullopt;
  return offset;
}

}  // namespace

void note_attached(const AttachedMemory& memory) {
  attached() = &keep_for_job(AttachedMemory(memory));
}

std::span<std::byte> PinnedSegments::first_part(std::span<std::byte> range) {
  const AttachedMemory* memory = attached();
  if (!memory) return range;
  const std::optional<size_t> in_own = offset_in(memory->own, range);
  const std::optional<size_t> offset =
      in_own ? memory->own_offset + *in_own : offset_in(memory->all, range);
  if (!offset) return range;

  const size_t start = *offset / kBlockSize * kBlockSize;
  const size_t size = std::min(kBlockSize, memory->all.size() - start);
  const size_t common = std::min(range.size(), start + size - *offset);
  auto block = blocks_.find(start);
  if (block == blocks_.end()) {
    if (range.size() < kWorthPinning) return range;
    pshm::Mapping mapping = job().region().map(memory->extent + start, size);
    Held<void> pin = device_.pin({mapping.data(), size});
    block = blocks_.emplace(start, PinnedBlock{std::move(mapping), std::move(pin)}).first;
  }
  if (!block->second.pin) return range.first(common);
  return {block->second.mapping.data() + (*offset - start), common};
}

}  // namespace nabe::device
