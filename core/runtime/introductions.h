// What the ranks tell each other of their settings, CPUs, memory and environment at start-up. On a
// crowded host every exchange costs each rank a turn, so all of it goes in one.
#pragma once

#include "core/launch/job.h"
#include "core/ops/segment/budget.h"

namespace nabe {

// What rank 0 has, and all must have or take over.
struct CommonGround {
  Rank rank = 0;
  uint32_t queue_depth = 0;
  uint32_t small_team = 0;
  uint32_t neighborhood_size = 0;
  uint64_t environment_size = 0;
  uint64_t environment_hash = 0;
  bool environments_differ = false;
};

struct Introductions {
  CommonGround common;
  unsigned threads = 0;  // that poll on this host
  unsigned cpus = 0;     // that they have
  LocalCpus local_cpus;  // for the network
  SegmentBudget budget;
  uint64_t smallest_offer = UINT64_MAX;  // among the host state's members
};

// Each is collective, and throws. `threads` are this rank's that poll.
Introductions introduce(Job& job, unsigned threads, std::optional<MemoryShare> max_segment,
                        std::string_view environment);
// Once the network has taken its share of the address space.
void revise_budget(Job& job, Introductions& known);

}  // namespace nabe
