// How a send waits for room at its receiver, or gives up.
#pragma once

#include "core/am/message.h"
#include "core/event/event.h"
#include "core/link/departures.h"
#include "core/segment/directory.h"

namespace nabe::am {

struct SendOptions {
  const char* call;
  bool immediate = false;
  Counter* local = nullptr;  // without it, the payload may be reused on return
};

// Waiting on a reply's behalf runs only reply handlers.
inline Reason blocked(Channel channel, const Peer& peer, const SendOptions& options) {
  return {options.call, peer._job_rank,
          channel == Channel::kReply ? Scope::kReplies : Scope::kEverything};
}

inline pshm::Outbox::IfFull if_full(const SendOptions& options) {
  return options.immediate ? pshm::Outbox::IfFull::kGivesUp : pshm::Outbox::IfFull::kWaits;
}

// Tries `attempt` until it finds room; or just once, and returns false, if it is immediate.
template <class Attempt>
bool with_room(const Reason& reason, bool immediate, Attempt&& attempt) {
  if (attempt()) [[likely]]
    return true;
  this_thread.stalls += 1;
  if (immediate) return false;
  engine.wait_until(reason, attempt);
  return true;
}

// The attempts to send one message, for which only its receiver's program can make room.
class Attempts {
 public:
  // Returns attempt(). If that fails and the receiver has left, it also ends the job.
  template <class Attempt>
  bool make(Channel channel, const Peer& peer, const char* call, Attempt&& attempt) {
    const bool last = ++count_ > kEnough && departures::makes_no_room(peer, channel);
    if (attempt()) [[likely]]
      return true;
    if (last) departures::give_up(peer._job_rank, call);
    return false;
  }

 private:
  // A sender that has found a ring full this often has also asked for a lane.
  static constexpr uint64_t kEnough = 64;

  uint64_t count_ = 0;
};

// As the other with_room(), for a message.
template <class Attempt>
bool with_room(Channel channel, const Peer& peer, const SendOptions& options, Attempt&& attempt) {
  Attempts attempts;
  return with_room(blocked(channel, peer, options), options.immediate,
                   [&] { return attempts.make(channel, peer, options.call, attempt); });
}

}  // namespace nabe::am
