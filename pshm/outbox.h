// One thread's way into its neighbours' mailboxes. It starts on a receiver's ring, leases a lane
// once it proves busy, and gives the lane back when it falls idle.
// Per channel, each reservation is committed or cancelled before the next call.
#pragma once

#include <vector>

#include "pshm/mailbox.h"

namespace nabe::pshm {

class Outbox {
 public:
  // The way to one member, on one channel.
  struct Route {
    LaneWriter lane;
    Doorbell* bell = nullptr;
    uint32_t attempts = 0;  // on the ring, since the last sweep
    uint32_t swept_at = 0;  // the lane's position then
  };

  // `mailboxes` outlives it.
  explicit Outbox(const Mailboxes& mailboxes);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  Route& route(uint32_t member, Channel channel) {
    return routes_[member * kChannels + index(channel)];
  }

  // Room for `size` bytes, or null when the receiver is full. route().lane.reserve() is the
  // inline short cut for a leased lane with credit in hand.
  std::byte* reserve(uint32_t member, Channel channel, size_t size);
  void commit(uint32_t member, Channel channel, uint64_t tag, size_t size, size_t reserved);
  void cancel(uint32_t member, Channel channel);

  // A message from `member` has arrived, and an answer is likely to follow. Getting its line takes
  // about as long as the handler. `routes` is the first of an outbox's.
  static void expect_to_answer(const Route* routes, uint32_t member) {
    for (unsigned channel = 0; channel < kChannels; ++channel)
      routes[size_t{member} * kChannels + channel].lane.warm();
  }

  // Gives back each lane that has carried nothing since the last sweep.
  void sweep();

 private:
  void lease(uint32_t member, Channel channel);
  void give_back(uint32_t route_index);

  const Mailboxes& mailboxes_;
  std::vector<Route> routes_;
  std::vector<uint32_t> active_;  // routes with a lane, or with attempts
  std::array<RingWriter, kChannels> rings_;
};

}  // namespace nabe::pshm
