// A process's reading end of its own mailbox, shared by all of its threads.
// A poll peeks without locking, and gives every queue that has work one bounded batch, so none
// starves. Each message is delivered by exactly one thread.
#pragma once

#include <array>
#include <bit>

#include "pshm/gate.h"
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
      lanes_[i].reader.open(box.lanes[i], mailboxes.capacity());
    }
  }

  const Mailboxes& mailboxes() const { return mailboxes_; }
  Doorbell& bell() const { return door_->bell; }

  // Whether a drain would find a message, or a lane to recycle.
  bool ready() const {
    if (rings_[0].reader.ready() || rings_[1].reader.ready()) return true;
    for (uint32_t bits = door_->leases.state().bits; bits != 0; bits &= bits - 1) {
      const unsigned lane = std::countr_zero(bits);
      if (lane >= Leases::kLanes || lanes_[lane].reader.ready()) return true;
    }
    return false;
  }

  // Calls announce(member) ahead of a lane's batch, and deliver(Message) for each message.
  // Returns their number. A handler may drain the other channel, but not its own.
  template <class Announce, class Deliver>
  unsigned drain(Channel channel, Announce&& announce, Deliver&& deliver) {
    unsigned count = 0;
    const Leases::State leases = door_->leases.state();
    for (uint32_t bits = leases.in_use(channel); bits != 0; bits &= bits - 1) {
      const unsigned number = std::countr_zero(bits);
      auto& [lane, gate] = lanes_[number];
      if (!(lane.ready() || leases.returned(number)) || !gate.try_lock()) continue;
      announce(lane.owner());
      count += lane.drain(deliver);
      const uint32_t sender = lane.owner();  // the lane may have changed hands before the drain
      if (leases.returned(number)) [[unlikely]]
        recycle_if_empty(number);
      gate.unlock();
      mailboxes_.door(sender).bell.ring();  // it may be waiting for credit
    }
    auto& [ring, gate] = rings_[index(channel)];
    if (ring.ready() && gate.try_lock()) {
      count += ring.drain(deliver);
      gate.unlock();
      std::atomic<uint32_t>& waiter = mailboxes_.box(mailboxes_.me()).rings[index(channel)].waiter;
      if (const uint32_t member = waiter.load(std::memory_order_relaxed)) [[unlikely]] {
        waiter.store(0, std::memory_order_relaxed);
        mailboxes_.door(member - 1).bell.ring();
      }
    }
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
    Gate gate;
  };

  // Asks again under the gate: another thread may have recycled the lane since the snapshot.
  void recycle_if_empty(unsigned number) {
    if (door_->leases.state().returned(number) && !lanes_[number].reader.ready()) {
      door_->leases.recycle(number);
    }
  }

  Door* door_ = nullptr;
  Mailboxes mailboxes_;
  std::array<Guarded<RingReader>, kChannels> rings_;
  std::array<Guarded<LaneReader>, Leases::kLanes> lanes_;
};

}  // namespace nabe::pshm
