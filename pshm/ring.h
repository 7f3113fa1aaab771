// A queue with many writers and one reader. A writer fills a cell in private, then claims and
// publishes an entry with one compare-and-swap, so a stalled writer holds up nobody.
// Entries fill without gaps, and outnumber the cells, so one is free for every claimed cell.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "pshm/cells.h"
#include "pshm/member_set.h"
#include "pshm/message.h"
#include "pshm/watch.h"

namespace nabe::pshm {

// The shared part. All zeros is an empty ring.
struct Ring {
  static constexpr unsigned kCellBits = 16;  // an entry is a position, from 1, above a cell
  static constexpr uint32_t mask(Capacity capacity) {
    return std::bit_ceil(Cells::count(capacity.slots)) - 1;
  }

  alignas(kApart) std::atomic<uint64_t> hint;  // some position that has been published
  alignas(kApart) std::array<std::atomic<uint64_t>, 256> entries;
  Cells cells;
  // The writers that found no cell: those that wait for one, by its size, and those that gave up
  // and may be waiting to try again.
  alignas(kApart) std::array<MemberSet, Cells::kSizes> waiting;
  MemberSet refused;
};
static_assert(Ring::mask(Capacity{}) < std::tuple_size_v<decltype(Ring::entries)>);

class RingWriter {
 public:
  RingWriter() = default;
  explicit RingWriter(Capacity capacity) : depth_(capacity.slots), mask_(Ring::mask(capacity)) {}

  // Room for a body, or null. Commit or cancel follows before the next reservation.
  std::byte* reserve(Ring& ring, size_t size) {
    const std::optional<Cells::Id> cell = ring.cells.claim(size, depth_);
    if (!cell) return nullptr;
    ring_ = &ring;
    cell_ = *cell;
    return ring.cells.body(cell_);
  }

  void commit(uint64_t tag, size_t size) {
    ring_->cells.header(cell_) = {tag, size};
    uint64_t position = ring_->hint.load(std::memory_order_acquire) + 1;  // pairs with its store
    for (;;) {
      std::atomic<uint64_t>& entry = ring_->entries[position & mask_];
      uint64_t seen = entry.load(std::memory_order_acquire);  // pairs with another writer's swap
      if (seen >> Ring::kCellBits >= position) {
        position = (seen >> Ring::kCellBits) + 1;
      } else if (entry.compare_exchange_weak(
                     seen, position << Ring::kCellBits | static_cast<uint64_t>(cell_),
                     std::memory_order_seq_cst)) {
        ring_->hint.store(position, std::memory_order_release);
        return;
      }
    }
  }

  void cancel() { ring_->cells.free(Cells::word_of(cell_), Cells::bit_of(cell_)); }

 private:
  Ring* ring_ = nullptr;
  uint32_t depth_ = 0;
  uint32_t mask_ = 0;
  Cells::Id cell_{};
};

// Any thread may peek; one at a time drains.
class RingReader {
 public:
  constexpr RingReader() = default;
  void open(Ring& ring, Capacity capacity) {
    ring_ = &ring;
    mask_ = Ring::mask(capacity);
    move_to(1);
  }

  bool ready() const { return watch_.ready(); }
  const Watch& watch() const { return watch_; }

  uint32_t depth() const {
    const uint64_t first = next_.load(std::memory_order_relaxed);
    uint32_t count = 0;
    while (count <= mask_ && entry(first + count) >> Ring::kCellBits == first + count) ++count;
    return count;
  }

  // Calls deliver(Message) for at most one lap of messages, and returns how many.
  template <class Deliver>
  unsigned drain(Deliver&& deliver) {
    const uint64_t first = next_.load(std::memory_order_relaxed);
    uint64_t position = first;
    unsigned word = 0;
    uint64_t finished = 0;  // cells of `word`, freed together
    const auto free_finished = [&] {
      if (finished != 0) ring_->cells.free(word, std::exchange(finished, 0));
    };
    for (; position - first <= mask_; ++position) {
      const uint64_t seen = entry(position);
      if (seen >> Ring::kCellBits != position) break;
      const auto cell = static_cast<Cells::Id>(seen);
      if (Cells::word_of(cell) != word) free_finished();
      const Cells::Header& header = ring_->cells.header(cell);
      deliver(Message{header.tag, {ring_->cells.body(cell), header.size}});
      word = Cells::word_of(cell);
      finished |= Cells::bit_of(cell);
      if (!Cells::is_small(cell)) free_finished();
    }
    free_finished();
    move_to(position);
    return static_cast<unsigned>(position - first);
  }

 private:
  uint64_t entry(uint64_t position) const {
    // Pairs with the swap in RingWriter::commit().
    return ring_->entries[position & mask_].load(std::memory_order_acquire);
  }
  void move_to(uint64_t position) {
    next_.store(position, std::memory_order_relaxed);
    watch_.move_to(ring_->entries[position & mask_], position << Ring::kCellBits);
  }

  Watch watch_;
  Ring* ring_ = nullptr;
  uint32_t mask_ = 0;
  std::atomic<uint64_t> next_{0};
};

}  // namespace nabe::pshm
