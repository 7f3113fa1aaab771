// Tells a dead peer from a busy one on verbs, where rxm answers "try again" to both, for ever. It
// asks for a connection that rxm never grants: a peer's kernel and a peer's rxm refuse differently.
#pragma once

#include <chrono>
#include <memory>

#include "net/fabric/handle.h"
#include "net/host/ip_address.h"

namespace nabe::net::fabric {

// Lives as long as one stall.
class CardProbe {
 public:
  // `own` is the offer in use. `requests` counts those in flight from all of a network's probes.
  // Silence counts against a peer only if it was never `reached`: it may be stopped in a debugger.
  CardProbe(const fi_info& own, const IpAddress& peer, bool reached, unsigned& requests);
  CardProbe(const CardProbe&) = delete;
  CardProbe& operator=(const CardProbe&) = delete;
  ~CardProbe();

  // Why the peer cannot be reached, as an errno; zero while it may be.
  int verdict();

 private:
  using Clock = std::chrono::steady_clock;
  struct Request;

  void hang_up();

  const fi_info& own_;
  IpAddress peer_;
  bool reached_;
  unsigned& requests_;
  Clock::time_point next_look_;
  std::unique_ptr<Request> request_;
  int verdict_ = 0;
};

}  // namespace nabe::net::fabric
