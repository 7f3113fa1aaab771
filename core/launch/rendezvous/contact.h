// How a neighborhood's first rank, its leader, is reached. An address proves nothing, since hosts
// may have the same one, so the leader speaks first, and a caller says no more until it has.
#pragma once

#include <span>
#include <vector>

#include "core/launch/host/host_state.h"
#include "core/launch/rendezvous/interfaces.h"
#include "core/launch/rendezvous/tcp.h"

namespace nabe {

struct Contact {
  // "rank 2 on HOST", and then its address if it has only one.
  std::string name() const;

  Rank rank = 0;
  uint64_t greeting = 0;  // random; it is what the leader says first
  std::string host;
  std::vector<HostAddress> addresses;  // best first
};

// A bit for each of a contact's addresses.
using AddressSet = uint32_t;
static_assert(kMostAddresses <= 32);

// What probes have found of a contact's addresses.
struct Probed {
  AddressSet failed = 0;
  AddressSet slow = 0;  // their round trips took far longer than another's
};

// What a caller asks of a leader, which answers with one frame.
struct LeaderRequest {
  enum Kind : uint32_t { kJoinTree, kAddresses };

  Secret secret;
  Rank from;
  Kind kind;
};

struct LeaderAnswer {
  pshm::Descriptor line;
  std::string message;
};

// Both throw for a leader that none of its addresses reaches, naming each and what happened there.
// A leader that is stopped is waited for.

// Tries every address of every contact at once.
std::vector<Probed> probe_leaders(std::span<const Contact> contacts, tcp::Timeout timeout);
LeaderAnswer ask_leader(const Contact& contact, const LeaderRequest& request, tcp::Timeout timeout);

}  // namespace nabe
