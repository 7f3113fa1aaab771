// A queue with one writer and one reader, and no locked instruction.
// A slot is one cache line whose stamp, stored last, is its position + 1; a body too large for the
// line lies in the arena. The writer never passes the credit that the reader has returned.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "pshm/message.h"
#include "pshm/watch.h"

namespace nabe::pshm {

// The shared part, but for the arena, of which each writer uses as much as it likes. All zeros is
// an empty lane.
struct Lane {
  struct alignas(kLine) Slot {
    static constexpr size_t kInline = 48;
    static constexpr uint32_t kInArena = 1U << 31;

    std::atomic<uint32_t> stamp;
    uint32_t size;  // with kInArena, `body` holds a Stowage
    uint64_t tag;
    std::array<std::byte, kInline> body;
  };
  struct Stowage {
    uint32_t offset;
    uint32_t end;  // a position, as in Credit
  };
  // The positions, in slots and in arena bytes, up to which the reader has finished.
  struct alignas(8) Credit {
    uint32_t slot;
    uint32_t arena;
  };

  alignas(kApart) std::atomic<Credit> credit;
  alignas(kApart) std::atomic<uint32_t> owner;  // the writer's process, set before it writes
  alignas(kApart) std::array<Slot, Capacity::kMaxSlots> slots;
};

class LaneWriter {
 public:
  // A writer with no lane has no room.
  LaneWriter() = default;
  // Takes over an empty lane.
  LaneWriter(Lane& lane, std::byte* arena, Capacity capacity)
      : lane_(&lane),
        arena_(arena),
        mask_(capacity.slots - 1),
        arena_size_(std::min(capacity.arena, capacity.first_arena)),
        arena_room_(capacity.arena) {
    const Lane::Credit credit = collect_credit();
    next_ = credit.slot;
    arena_next_ = grown_at_ = credit.arena;
  }

  Lane* lane() const { return lane_; }

  // Room for a body from known credit, or null. Commit or cancel follows before the next call.
  [[gnu::always_inline]] std::byte* reserve(size_t size) {
    const uint32_t position = next_;
    if (size <= Lane::Slot::kInline)
      return claim(position) > 0 ? slot(position).body.data() : nullptr;
    const auto bytes = static_cast<uint32_t>(size);
    const uint32_t to_end = arena_size_ - (arena_next_ & (arena_size_ - 1));
    const uint32_t skipped = bytes > to_end ? to_end : 0;  // a body never wraps
    if (skipped + bytes > arena_limit_ - arena_next_ || claim(position) <= 0) [[unlikely]]
      return nullptr;
    arena_start_ = arena_next_ + skipped;
    return arena_ + (arena_start_ & (arena_size_ - 1));
  }

  // Publishes the first `size` bytes of what reserve(`reserved`) gave.
  [[gnu::always_inline]] void commit(uint64_t tag, size_t size, size_t reserved) {
    const uint32_t position = next_ - 1;
    Lane::Slot& target = slot(position);
    auto size_word = static_cast<uint32_t>(size);
    if (reserved > Lane::Slot::kInline) {
      arena_next_ = arena_start_ + round_up(size_word, kLine);
      const Lane::Stowage stowage = {arena_start_ & (arena_size_ - 1), arena_next_};
      std::memcpy(target.body.data(), &stowage, sizeof stowage);
      size_word |= Lane::Slot::kInArena;
      // Nobody watches the arena, so its next line can be taken now.
      if (arena_limit_ != arena_next_)
        prefetch_for_write(arena_ + (arena_next_ & (arena_size_ - 1)));
    }
    target.size = size_word;
    target.tag = tag;
    target.stamp.store(position + 1, std::memory_order_release);
  }

  void cancel() { __atomic_store_n(&next_, next_ - 1, __ATOMIC_RELEASE); }

  // Collects credit for a body of `size` bytes. The arena doubles until the body fits, and again
  // once its traffic has earned the pages. Offsets change then, so until the reader has emptied it
  // no more of the arena is offered.
  void replenish(size_t size) {
    const uint32_t offered = arena_limit_;
    const Lane::Credit credit = collect_credit();
    const uint32_t laps = arena_size_ < Capacity::kLeastArena ? 8 : 32;
    const bool earned = arena_next_ - grown_at_ >= laps * arena_size_;
    if (arena_size_ == arena_room_ || (!earned && 2 * size <= arena_size_)) return;
    if (credit.arena != arena_next_) {
      arena_limit_ = offered;
      return;
    }
    arena_size_ = std::max<uint32_t>(2 * arena_size_, std::bit_ceil(2 * size));
    // One call is several times quicker than a fault for each page.
    madvise(arena_, arena_size_, MADV_POPULATE_WRITE);
    arena_limit_ = arena_next_ + arena_size_;
    grown_at_ = arena_next_;
  }
  // What is in use of the arena.
  std::span<std::byte> arena() const { return {arena_, arena_size_}; }

  // Reserves, calls fill(body) and commits, for a body that fits a slot; false without credit.
  // The tag is what `fill` returns.
  template <class Fill>
  [[gnu::always_inline]] bool post(uint32_t size, Fill&& fill) {
    const uint32_t position = next_;
    if (claim(position) <= 0) [[unlikely]]
      return false;
    Lane::Slot& target = slot(position);
    target.size = size;
    target.tag = fill(target.body.data());
    target.stamp.store(position + 1, std::memory_order_release);
    return true;
  }

  // Starts taking a free slot's line from the reader: the next, or in a stream one well ahead.
  void warm(bool ahead = false) const {
    const int32_t distance = ahead ? kAhead : 0;
    if (room_from(next_) > distance) prefetch_for_write(&slot(next_ + distance));
  }

  // These two let another thread take an idle lane away, at no cost to the writer. Neither may run
  // beside replenish(). The first withdraws the credit of an empty lane, so that the writer's next
  // message needs replenish().
  void close_if_empty() {
    const uint32_t consumed = lane_->credit.load(std::memory_order_relaxed).slot;
    if (__atomic_load_n(&next_, __ATOMIC_RELAXED) == consumed)
      __atomic_store_n(&limit_, consumed, __ATOMIC_RELAXED);
  }
  // Whether it is empty and has no credit. Once the writer's thread has been fenced since the
  // closing, that also means that the writer is not in the middle of a message.
  bool closed() const {
    // The acquires pair with the releases in cancel() and LaneReader::return_credit().
    return __atomic_load_n(&next_, __ATOMIC_ACQUIRE) == limit_ &&
           lane_->credit.load(std::memory_order_acquire).slot == limit_;
  }

 private:
  static constexpr int32_t kAhead = 32;

  int32_t room_from(uint32_t position) const {
    return static_cast<int32_t>(__atomic_load_n(&limit_, __ATOMIC_RELAXED) - position);
  }
  // Takes the next slot if there is room, and returns the room. It moves on before it looks, so
  // that either it sees a closing or closed() sees it.
  [[gnu::always_inline]] int32_t claim(uint32_t position) {
    __atomic_store_n(&next_, position + 1, __ATOMIC_RELAXED);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with the fence in Outbox::sweep()
    const int32_t room = room_from(position);
    if (room <= 0) [[unlikely]]
      __atomic_store_n(&next_, position, __ATOMIC_RELAXED);
    return room;
  }
  Lane::Credit collect_credit() {
    // Pairs with the release in LaneReader::return_credit().
    const Lane::Credit credit = lane_->credit.load(std::memory_order_acquire);
    limit_ = credit.slot + mask_ + 1;
    arena_limit_ = credit.arena + arena_size_;
    return credit;
  }
  Lane::Slot& slot(uint32_t position) const { return lane_->slots[position & mask_]; }

  Lane* lane_ = nullptr;
  std::byte* arena_ = nullptr;
  uint32_t next_ = 0;
  uint32_t limit_ = 0;
  uint32_t mask_ = 0;
  uint32_t arena_size_ = 0;
  uint32_t arena_room_ = 0;
  uint32_t grown_at_ = 0;
  uint32_t arena_next_ = 0;
  uint32_t arena_limit_ = 0;
  uint32_t arena_start_ = 0;
};

// Any thread may peek; one at a time drains.
class LaneReader {
 public:
  constexpr LaneReader() = default;
  void open(Lane& lane, std::byte* arena, Capacity capacity) {
    lane_ = &lane;
    arena_ = arena;
    mask_ = capacity.slots - 1;
    move_to(0);
  }

  uint32_t owner() const { return lane_->owner.load(std::memory_order_relaxed); }
  bool ready() const { return watch_.ready(); }
  const Watch& watch() const { return watch_; }

  uint32_t depth() const {
    const uint32_t first = next();
    uint32_t count = 0;
    while (count <= mask_ && published(first + count)) ++count;
    return count;
  }

  // Calls deliver(Message) for at most one lap of messages, and returns how many.
  template <class Deliver>
  [[gnu::always_inline]] unsigned drain(Deliver&& deliver) {
    Lane::Slot* const slots = lane_->slots.data();
    const uint32_t mask = mask_;
    const uint32_t first = next();
    uint32_t position = first;
    do {
      Lane::Slot& slot = slots[position & mask];
      // Pairs with the release in LaneWriter::commit() and post().
      if (slot.stamp.load(std::memory_order_acquire) != position + 1) break;
      Message message = {slot.tag, {slot.body.data(), slot.size}};
      bool owes = (++position & (mask / 4)) == 0;
      if (slot.size & Lane::Slot::kInArena) {
        Lane::Stowage stowage;
        std::memcpy(&stowage, slot.body.data(), sizeof stowage);
        message.body = {arena_ + stowage.offset, slot.size & ~Lane::Slot::kInArena};
        owes |=
            (std::exchange(arena_next_, stowage.end) ^ stowage.end) >= Capacity::kLeastArena / 8;
      }
      deliver(message);
      if (owes) [[unlikely]]
        return_credit(position);
    } while (position - first <= mask);
    move_to(position);
    return_credit(position);
    return position - first;
  }

 private:
  uint32_t next() const { return watch_.least.load(std::memory_order_relaxed) - 1; }
  void move_to(uint32_t position) {
    watch_.move_to(lane_->slots[position & mask_].stamp, position + 1);
  }
  bool published(uint32_t position) const {
    // Pairs with the release in LaneWriter::commit() and post().
    return lane_->slots[position & mask_].stamp.load(std::memory_order_acquire) == position + 1;
  }
  void return_credit(uint32_t position) {
    lane_->credit.store({position, arena_next_}, std::memory_order_release);
  }

  Watch watch_;
  Lane* lane_ = nullptr;
  std::byte* arena_ = nullptr;
  uint32_t mask_ = 0;
  uint32_t arena_next_ = 0;
};

}  // namespace nabe::pshm
