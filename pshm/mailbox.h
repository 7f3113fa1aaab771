// Where each member of a neighborhood receives messages: a door, lanes and a ring per channel.
// A mailbox's size does not depend on the number of members, and all zeros is an empty one.
#pragma once

#include <algorithm>
#include <array>

#include "pshm/doorbell.h"
#include "pshm/lane.h"
#include "pshm/leases.h"
#include "pshm/ring.h"

namespace nabe::pshm {

// Read on every send and poll, and seldom written.
struct alignas(kApart) Door {
  static constexpr int kNoCpu = -1;

  // Where the member last said that it was running.
  int cpu() const { return cpu_plus_one.load(std::memory_order_relaxed) - 1; }
  void set_cpu(int cpu) { cpu_plus_one.store(cpu + 1, std::memory_order_relaxed); }

  // A ring's bit in a set of queues, which follows the lanes'.
  static constexpr uint32_t ring_bit(unsigned channel) { return 1U << (Leases::kLanes + channel); }

  // After publishing in a ring. Each is seq_cst, and pairs with Inbox::forget_empty_rings().
  void note_ring_used(unsigned channel) {
    if (!(rings_used.load() & ring_bit(channel))) [[unlikely]]
      rings_used.fetch_or(ring_bit(channel));
  }

  Doorbell bell;
  // Between them, these two name every queue that has a message from a finished send.
  alignas(uint64_t) Leases leases;
  std::atomic<uint32_t> rings_used;
  std::atomic<int> cpu_plus_one;
  std::atomic<bool> in_the_way;      // another member is trying to move to its CPU
  std::array<uint32_t, 3> locality;  // its package, NUMA node and last cache, set once at start-up
  // Senders do not read this line.
  alignas(kLine) std::atomic<uint32_t> yielding;  // its threads that wait, and have yielded
  std::atomic<int64_t> exchanging_at;             // when it last yielded in a run of short waits
  std::atomic<int64_t> computed_until;            // when it last began to wait after long work
};
static_assert(offsetof(Door, rings_used) == offsetof(Door, leases) + sizeof(uint32_t));

// Lanes are leased lowest first. The more are in use, the less each needs to outgrow a cache.
constexpr uint32_t arena_size(unsigned lane) {
  return std::max(Capacity::kMaxArena >> lane % Leases::kLanesPerChannel, Capacity::kLeastArena);
}

// A receiver with many senders must not pay much for each, until it has proved busy.
constexpr uint32_t first_arena_size(unsigned lane) {
  return std::max(Capacity::kLeastArena >> 2 * (lane % Leases::kLanesPerChannel), 8U << 10);
}

constexpr size_t arena_offset(unsigned lane) {
  size_t offset = 0;
  while (lane-- != 0) offset += arena_size(lane);
  return offset;
}

inline constexpr size_t kPage = 4096;  // where pages are larger, arenas are backed by faults

struct Mailbox {
  std::array<Ring, kChannels> rings;
  std::array<Lane, Leases::kLanes> lanes;
  alignas(kPage) std::array<std::byte, arena_offset(Leases::kLanes)> arenas;
};

// A view of all members' mailboxes. The doors lie together, so that ringing many touches few pages.
class Mailboxes {
 public:
  static constexpr size_t bytes(uint32_t members) {
    return round_up(members * sizeof(Door), kPage) + members * sizeof(Mailbox);
  }

  constexpr Mailboxes() = default;
  Mailboxes(std::byte* memory, uint32_t members, uint32_t me, Capacity capacity)
      : doors_(reinterpret_cast<Door*>(memory)),
        boxes_(reinterpret_cast<Mailbox*>(memory + round_up(members * sizeof(Door), kPage))),
        members_(members),
        me_(me),
        capacity_(capacity) {}

  Door& door(uint32_t member) const { return doors_[member]; }
  Mailbox& box(uint32_t member) const { return boxes_[member]; }
  uint32_t members() const { return members_; }
  uint32_t me() const { return me_; }
  Capacity capacity() const { return capacity_; }
  // For the lanes that are leased through this view from now on.
  void limit_arenas(uint32_t bytes) { capacity_.arena = bytes; }

  // After `cells` of the ring's have been freed. It wakes only as many of those that wait as can
  // go on, or a crowd would wake for each cell.
  void wake_writers(Ring& ring, unsigned cells) const {
    for (MemberSet& waiting : ring.waiting) wake(waiting, cells);
    ring.refused.for_each(members_, [&](uint32_t member) {
      ring.refused.remove(member);
      door(member).bell.ring();
      return true;
    });
  }
  // Wakes up to `count` that sleep. Those that are awake will look again before they do.
  void wake(MemberSet& waiting, unsigned count) const {
    waiting.for_each(members_, [&](uint32_t member) {
      if (!door(member).bell.has_sleepers()) return true;
      waiting.remove(member);
      door(member).bell.ring();
      return --count != 0;
    });
  }

 private:
  Door* doors_ = nullptr;
  Mailbox* boxes_ = nullptr;
  uint32_t members_ = 0;
  uint32_t me_ = 0;
  Capacity capacity_;
};

}  // namespace nabe::pshm
