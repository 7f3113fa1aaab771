// This rank's desks in the neighborhood's region. Desk n of every neighbour lies in one extent,
// mapped on first use. A desk serves a new group only once the old one's members have left it.
#pragma once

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
  void give_back(const Seat& unused) { vacant_.push_back(unused.desk); }
  void retire(const Seat& seat, pshm::Board board) {
    retired_.emplace_back(seat, std::move(board));
  }

  pshm::Board::Member locate(const Member& neighbour);

 private:
  std::vector<pshm::Mapping> planes_;
  std::vector<uint32_t> vacant_;
  std::vector<std::pair<Seat, pshm::Board>> retired_;
  uint32_t desks_ = 0;
  uint32_t addresses_ = 0;
};

Desks& desks();

}  // namespace nabe::coll
