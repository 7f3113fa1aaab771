// The one record that a neighborhood gives the launcher, and the job's layout as they add up to it.
// Its size does not grow with the members where the launcher places ranks in blocks or in turns.
#pragma once

#include <functional>

#include "core/launch/rendezvous/contact.h"

namespace nabe {

struct NeighborhoodRecord {
  // Evenly spaced ranks.
  struct Run {
    Rank first;
    uint32_t step;
    uint32_t count;
  };

  // `members` ascend.
  static std::vector<Run> runs_of(std::span<const Rank> members);
  std::string pack() const;

  uint64_t host_id = 0;
  Rank first_local = 0;  // the lowest rank that shares the leader's sockets, and so its addresses
  std::vector<Run> members;
  Contact leader;
};

struct JobRecords {
  // Fetches each leader's record, and no other rank's. Throws unless they cover every rank once.
  JobRecords(Rank ranks, const std::function<std::string(Rank)>& fetch);

  std::vector<NeighborhoodRecord> neighborhoods;  // in the order of their leaders
  // By rank: the first rank of its neighborhood, and of its host.
  std::vector<Rank> leader_of;
  std::vector<Rank> host_of;
};

}  // namespace nabe
