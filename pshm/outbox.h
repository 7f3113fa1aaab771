// One thread's way into its neighbours' mailboxes. It starts on a receiver's ring, and leases a
// lane once it proves busy. Another thread's sweeps give the lane back when it falls idle. Per
// channel, each reservation is committed or cancelled before the next call.
#pragma once

#include <mutex>
#include <vector>

#include "pshm/mailbox.h"

namespace nabe::pshm {

class Outbox {
 public:
  // The way to one member, on one channel.
  struct Route {
    LaneWriter lane;
    Doorbell* bell = nullptr;
    uint32_t counted_since = 0;  // a sweep's number
    uint16_t attempts = 0;       // on the ring, since then
    bool reclaimed = false;      // a sweep has given the lane back
  };

  // What the caller does if there is no room.
  enum class IfFull : bool { kGivesUp, kWaits };

  // `mailboxes` outlives it.
  explicit Outbox(const Mailboxes& mailboxes);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  Route& route(uint32_t member, Channel channel) {
    return routes_[member * kChannels + index(channel)];
  }

  // Room for `size` bytes; or null, and then this process's bell rings once there may be some.
  // route().lane.reserve() is the inline short cut for a leased lane with credit in hand.
  std::byte* reserve(uint32_t member, Channel channel, size_t size, IfFull if_full);
  void commit(uint32_t member, Channel channel, uint64_t tag, size_t size, size_t reserved);
  void cancel(uint32_t member, Channel channel);

  // A message from `member` has arrived, and an answer is likely to follow. Getting its line takes
  // about as long as the handler. `routes` is the first of an outbox's.
  static void expect_to_answer(const Route* routes, uint32_t member) {
    for (unsigned channel = 0; channel < kChannels; ++channel)
      routes[size_t{member} * kChannels + channel].lane.warm();
  }

  // Gives back each lane that has stayed empty since the last sweep. Any thread may call it,
  // whatever the outbox's own thread is doing.
  void sweep();

 private:
  std::byte* reserve_in_lane(Route& way, size_t size);
  std::byte* reserve_in_ring(uint32_t member, Channel channel, size_t size, IfFull if_full);
  void stop_waiting(Channel channel, bool took_cell);
  void lease(uint32_t member, Channel channel);
  void give_back(uint32_t route_index);
  void shrink(uint32_t route_index) const;
  unsigned lane_number(uint32_t route_index) const;

  const Mailboxes& mailboxes_;
  std::vector<Route> routes_;
  std::array<RingWriter, kChannels> rings_;
  std::array<MemberSet*, kChannels> waiting_in_ = {};
  std::atomic<uint32_t> sweeps_ = 0;

  std::mutex leases_;             // also guards each lane's credit, and Route::reclaimed
  std::vector<uint32_t> leased_;  // routes
};

}  // namespace nabe::pshm
