// Finds the ranks that can share memory with this one: those that reach the same Unix socket.
// Whichever binds its name first hands the others a page on which each signs in.
#pragma once

#include <vector>

#include "core/base/machine.h"
#include "core/launch/host/memory_request.h"
#include "core/launch/rendezvous/fences.h"

namespace nabe {

struct LocalRank {
  Rank rank;
  uint64_t socket;  // at which it can be knocked
  CpuSet cpus;
};

// Collective, with one fence. `socket` is the job's. The result ascends, and includes `mine`.
std::vector<LocalRank> find_local_ranks(Fences& fences, uint64_t socket, const Secret& secret,
                                        const LocalRank& mine);

}  // namespace nabe
