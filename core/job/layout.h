// Which ranks share a host, and which share memory. Every rank holds the same numbering:
// hosts and neighborhoods count from zero, in the order of their first ranks.
#pragma once

#include <vector>

#include "core/config/limits.h"

namespace nabe {

// One way of dividing the job.
struct Partition {
  // `first_of[r]` is the lowest rank in r's part.
  Partition(const std::vector<Rank>& first_of, Rank me) : part_of(first_of.size()) {
    for (Rank rank = 0; rank < first_of.size(); ++rank) {
      if (first_of[rank] == rank) firsts.push_back(rank);
      part_of[rank] = first_of[rank] == rank ? firsts.size() - 1 : part_of[first_of[rank]];
      if (rank == me) my_index = mates.size();
      if (first_of[rank] == first_of[me]) mates.push_back(rank);
    }
  }

  std::vector<uint32_t> part_of;
  std::vector<Rank> firsts;
  std::vector<Rank> mates;  // this rank's part, ascending
  uint32_t my_index = 0;    // in `mates`
};

struct Layout {
  Partition hosts;
  Partition neighborhoods;
  // A rank here could not reach an earlier one on its host, so it may be in another container.
  bool handshake_failed = false;
  bool loopback_suffices = true;
};

}  // namespace nabe
