// Makes a job of processes that a foreign launcher or the program has started, in three fences:
// rank 0 gives the job's secret; the ranks sign in on their hosts; each neighborhood gives a
// record. Host names only suggest who shares memory: a neighborhood is ranks that reached the same
// socket.
#pragma once

#include <memory>

#include "core/base/machine.h"
#include "core/launch/host/layout.h"
#include "core/launch/rendezvous/fences.h"
#include "core/launch/rendezvous/leader_tree.h"

namespace nabe {

// A row of the table of leaders that a neighborhood shares.
struct LeaderRow {
  Contact contact() const { return {rank, greeting, host.str(), {address}}; }

  Rank rank;
  HostAddress address;
  uint64_t greeting;
  FixedText<72> host;
};

// Where each of the ranks that share this one's sockets may run.
struct LocalCpus {
  std::vector<CpuSet> sets;
  uint32_t mine = 0;
};

struct Placement {
  Layout layout;
  HostState host_state;
  pshm::Descriptor region;
  // The rest are for a job without a supervisor.
  LocalCpus local_cpus = {};
  FenceCounts counts = {};
  std::span<const LeaderRow> leaders = {};    // by neighborhood, if there are several
  std::unique_ptr<LeaderServer> server = {};  // this and the tree: on their leaders only
  LeaderTree tree = {};
};

// Collective. Gives `settings` those of rank 0's that this rank lacks. Throws.
Placement rendezvous(Fences& fences, Settings& settings);

}  // namespace nabe
