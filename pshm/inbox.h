// A process's reading end of its own mailbox, shared by all of its threads.
// A poll peeks without locking, and then takes one bounded batch from each queue that has work, so
// none starves. Each message is delivered by exactly one thread.
#pragma once

#include <array>
#include <bit>

#include "pshm/biased_lock.h"
#include "pshm/mailbox.h"

namespace nabe::pshm {

class Inbox {
 public:
  constexpr Inbox() = default;

  void open(const Mailboxes& mailboxes) {
    mailboxes_ = mailboxes;
    door_ = &mailboxes.door(mailboxes.me());
    Mailbox& box = mailboxes.box(mailboxes.me());
    for (unsigned i = 0; i < kChannels; ++i)
      rings_[i].reader.open(box.rings[i], mailboxes.capacity());
    for (unsigned i = 0; i < Leases::kLanes; ++i) {
      lanes_[i].reader.open(box.lanes[i], &box.arenas[arena_offset(i)], mailboxes.capacity());
    }
  }

  const Mailboxes& mailboxes() const { return mailboxes_; }
  void limit_arenas(uint32_t bytes) { mailboxes_.limit_arenas(bytes); }
  Doorbell& bell() const { return door_->bell; }

  // The queues that have a message or are due to be recycled: a bit for each lane, then each ring.
  using Queues = uint32_t;
  static constexpr Queues queues_of(Channel channel) {
    return Leases::lanes_of(channel) | Door::ring_bit(index(channel));
  }

  // Calls note(word, value) for 64-bit words, at most kMostWatched, of which one will differ from
  // its value once there is work. Returns false if there may be some already.
  static constexpr unsigned kMostWatched = 1 + Leases::kLanes + kChannels;
  template <class Note>
  bool watch(Note&& note) const {
    static_assert(offsetof(Door, leases) % sizeof(uint64_t) == 0);
    const uint64_t door = Watch::load_pair(&door_->leases);
    const Leases::State leases = {static_cast<uint32_t>(door)};
    note(&door_->leases, door);
    for (uint32_t bits = leases.in_use() | door >> 32; bits != 0; bits &= bits - 1) {
      const unsigned queue = std::countr_zero(bits);
      const Watch& next = queue < Leases::kLanes ? lanes_[queue].reader.watch()
                                                 : rings_[queue - Leases::kLanes].reader.watch();
      if (!next.note_if_empty(note)) return false;
    }
    return leases.returned() == 0;
  }

  // Spares watch() the rings that are empty, until their next message.
  void forget_empty_rings() {
    const uint32_t used = door_->rings_used.load(std::memory_order_relaxed);
    for (unsigned i = 0; i < kChannels; ++i) {
      if (!(used & Door::ring_bit(i))) continue;
      door_->rings_used.fetch_and(~Door::ring_bit(i), std::memory_order_relaxed);
      std::atomic_thread_fence(std::memory_order_seq_cst);  // pairs with Door::note_ring_used()
      if (rings_[i].reader.ready()) door_->note_ring_used(i);
    }
  }

  [[gnu::always_inline]] Queues ready() const {
    const Leases::State leases = door_->leases.state();
    Queues queues = leases.returned();
    for (uint32_t bits = leases.in_use(); bits != 0; bits &= bits - 1) {
      const unsigned lane = std::countr_zero(bits);
      if (lanes_[lane].reader.ready()) queues |= 1U << lane;
    }
    for (unsigned i = 0; i < kChannels; ++i) {
      if (rings_[i].reader.ready()) [[unlikely]]
        queues |= Door::ring_bit(i);
    }
    return queues;
  }

  // Whether a send that has returned has left a message. It is quick where no queue is in use.
  bool has_mail() const { return Watch::load_pair(&door_->leases) != 0 && ready() != 0; }

  // Calls deliver(Message) for one batch from one queue, and returns its size. For a lane it first
  // calls announce(sender). A handler may drain the other channel, but not its own.
  template <class Announce, class Deliver>
  [[gnu::always_inline]] unsigned drain(unsigned queue, Announce&& announce, Deliver&& deliver) {
    if (queue >= Leases::kLanes) [[unlikely]]
      return drain_ring(queue - Leases::kLanes, deliver);
    auto& [lane, guard] = lanes_[queue];
    announce(lane.owner());
    if (!guard.try_lock()) return 0;
    const unsigned count = lane.drain(deliver);
    const uint32_t sender = lane.owner();  // the lane may have changed hands before the drain
    if (door_->leases.state().returned() >> queue & 1) [[unlikely]] {
      if (!lane.ready()) door_->leases.recycle(queue);
    }
    guard.unlock();
    mailboxes_.door(sender).bell.ring();  // it may be waiting for credit
    return count;
  }

  // About how many messages are waiting.
  uint32_t depth() const {
    uint32_t total = 0;
    const Leases::State leases = door_->leases.state();
    for (const auto& ring : rings_) total += ring.reader.depth();
    for (unsigned i = 0; i < Leases::kLanes; ++i) {
      if (leases.bits >> i & 1) total += lanes_[i].reader.depth();
    }
    return total;
  }

 private:
  template <class Reader>
  struct alignas(kLine) Guarded {
    Reader reader;
    BiasedLock guard;
  };

  template <class Deliver>
  [[gnu::noinline]] unsigned drain_ring(unsigned channel, Deliver deliver) {
    auto& [ring, guard] = rings_[channel];
    if (!guard.try_lock()) return 0;
    const unsigned count = ring.drain(deliver);
    guard.unlock();
    if (count != 0) mailboxes_.wake_writers(mailboxes_.box(mailboxes_.me()).rings[channel], count);
    return count;
  }

  Door* door_ = nullptr;
  Mailboxes mailboxes_;
  std::array<Guarded<LaneReader>, Leases::kLanes> lanes_;
  std::array<Guarded<RingReader>, kChannels> rings_;
};

}  // namespace nabe::pshm
