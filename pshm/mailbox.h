// Where each member of a neighborhood receives messages: a door, lanes and a ring per channel.
// A mailbox's size does not depend on the number of members, and all zeros is an empty one.
#pragma once

#include <array>

#include "pshm/doorbell.h"
#include "pshm/lane.h"
#include "pshm/leases.h"
#include "pshm/ring.h"

namespace nabe::pshm {

// Read on every send and poll, and seldom written.
struct alignas(kApart) Door {
  Doorbell bell;
  Leases leases;
};

struct Mailbox {
  std::array<Ring, kChannels> rings;
  std::array<Lane, Leases::kLanes> lanes;
};

// A view of all members' mailboxes. The doors lie together, so that ringing many touches few pages.
class Mailboxes {
 public:
  static constexpr size_t bytes(uint32_t members) {
    return members * (sizeof(Door) + sizeof(Mailbox));
  }

  constexpr Mailboxes() = default;
  Mailboxes(std::byte* memory, uint32_t members, uint32_t me, Capacity capacity)
      : doors_(reinterpret_cast<Door*>(memory)),
        boxes_(reinterpret_cast<Mailbox*>(memory + members * sizeof(Door))),
        members_(members),
        me_(me),
        capacity_(capacity) {}

  Door& door(uint32_t member) const { return doors_[member]; }
  Mailbox& box(uint32_t member) const { return boxes_[member]; }
  uint32_t members() const { return members_; }
  uint32_t me() const { return me_; }
  Capacity capacity() const { return capacity_; }

 private:
  Door* doors_ = nullptr;
  Mailbox* boxes_ = nullptr;
  uint32_t members_ = 0;
  uint32_t me_ = 0;
  Capacity capacity_;
};

}  // namespace nabe::pshm
