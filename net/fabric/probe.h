// Tells a dead peer from a busy one. The TCP providers answer "try again" to both, for ever, so a
// stalled peer's port is tried with a plain socket. The kernel accepts for a peer that is only
// busy.
#pragma once

#include <chrono>

#include "net/host/ip_address.h"

namespace nabe::net::fabric {

// Lives as long as one stall, and holds at most one connection, on which it sends nothing.
class Probe {
 public:
  explicit Probe(const IpAddress& peer);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  // Why the peer cannot be reached, as an errno; zero while it may be. Never blocks.
  int verdict();

 private:
  using Clock = std::chrono::steady_clock;

  int dial();
  int listen_for_failure();
  void hang_up();

  IpAddress peer_;
  Clock::time_point next_look_;
  int socket_ = -1;
  int verdict_ = 0;
};

}  // namespace nabe::net::fabric
