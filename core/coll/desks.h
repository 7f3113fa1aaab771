// This rank's desks in the neighborhood's region. Desk n of every neighbour lies in one extent,
// mapped on first use. A desk serves a new group only once the old one's members have left it.
#pragma once

#include <queue>
#include <utility>
#include <vector>

#include "core/coll/group.h"
#include "pshm/region.h"

namespace nabe::coll {

// Not thread-safe: the scheduler's gate guards it.
class Desks {
 public:
  // Fails `call` at the limit on teams.
  Seat take(const char* call);
  void give_back(const Seat& unused) { vacant_.push(unused.desk); }
  // Takes the group's board. Its staging is freed once every member here has done so.
  void retire(Group& group);

  pshm::Board::Member locate(const Member& neighbour);

 private:
  std::vector<pshm::Mapping> planes_;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> vacant_;
  std::vector<std::pair<Seat, pshm::Board>> retired_;
  uint32_t desks_ = 0;
  uint32_t addresses_ = 0;
};

Desks& desks();

}  // namespace nabe::coll
