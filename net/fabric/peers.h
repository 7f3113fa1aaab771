// The peers of an endpoint, numbered in the order they were added, and what the provider's answers
// say about each. A peer costs a few words here until it stalls.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "net/fabric/card_probe.h"
#include "net/fabric/endpoint.h"
#include "net/fabric/probe.h"

namespace nabe::net::fabric {

struct Peer {
  fi_addr_t address;
  uint16_t operations = 0;  // outstanding
  uint16_t buffers = 0;     // held by those
  bool flowing = false;     // the last operation was accepted
  bool connected = false;   // some operation was
};

class Peers {
 public:
  Peers(Endpoint& endpoint, uint32_t most);

  uint32_t add(const void* address);
  // Throws unless add() returned `peer`.
  uint32_t checked(uint64_t peer) const {
    if (peer >= peers_.size()) throw std::out_of_range("there is no peer " + std::to_string(peer));
    return static_cast<uint32_t>(peer);
  }
  Peer& operator[](uint32_t peer) { return peers_[peer]; }

  // Takes the result of posting to `peer`. False means "try again"; a failure throws.
  bool accepted(uint32_t peer, ssize_t result) {
    return (result == 0 && peers_[peer].flowing) || note(peer, result);
  }

  // A sentence that names the peer's address and the provider.
  std::string failure(uint32_t peer, const std::string& why) const;

 private:
  struct Address {
    unsigned char bytes[NABE_NET_MAX_ADDRESS];
  };

  bool note(uint32_t peer, ssize_t result);
  int verdict_on(uint32_t peer);
  Address address_of(uint32_t peer) const;
  IpAddress ip_of(uint32_t peer) const { return endpoint_.ip_of(address_of(peer).bytes); }

  Endpoint& endpoint_;
  uint32_t most_;
  bool over_tcp_;
  IpAddress own_;
  std::vector<Peer> peers_;
  unsigned card_requests_ = 0;
  std::map<uint32_t, Probe> stalled_;
  std::map<uint32_t, CardProbe> stalled_on_card_;
};

}  // namespace nabe::net::fabric
