// Forms neighborhoods under a foreign launcher. Host names only suggest who might share memory:
// a rank joins one by reaching its first rank's socket, as the same user and with the job's secret.
#pragma once

#include <optional>
#include <span>

#include "core/job/exchange.h"
#include "core/job/layout.h"
#include "core/job/roster.h"

namespace nabe {

// What a rank says on connecting.
struct Knock {
  Secret secret;
  uint64_t rank;
};

// The rank that knocked, if it has the secret and is one of `members`, which ascend.
std::optional<Rank> check_knock(std::span<const std::byte> bytes, const Secret& secret,
                                std::span<const Rank> members);

struct Placement {
  Layout layout;
  Roster roster;
  pshm::Descriptor region;
};

// What the launcher says of a rank.
struct Assignment {
  Rank rank = 0;
  Rank job_size = 1;
  std::span<const Rank> node_ranks;  // ascending
};

// Collective. `most` limits a neighborhood's size; zero does not.
Placement rendezvous(const Exchange& exchange, const Assignment& assignment, uint32_t most);

}  // namespace nabe
