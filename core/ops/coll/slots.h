// This rank's slots in the neighborhood's region. Slot n of every neighbour lies in one
// extent, mapped on first use. A slot serves a new group only once the old one's members have left
// it.
#pragma once

#include <queue>
#include <utility>
#include <vector>

#include "core/directory/directory.h"
#include "core/ops/coll/group.h"

namespace nabe::coll {

// Not thread-safe: the scheduler's lock guards it.
class Slots {
 public:
  Slots(pshm::Region& region, const Directory& directory, const pshm::Mailboxes& mailboxes)
      : region_(region), directory_(directory), mailboxes_(mailboxes) {}

  // Fails `call` at the limit on teams.
  Enrolment take(const char* call);
  void give_back(const Enrolment& unused) { vacant_.push(unused.slot); }
  // Takes the group's board. Its staging is freed once every member here has done so.
  void retire(Group& group);

  pshm::Board::Member locate(const Member& neighbour);

 private:
  pshm::Region& region_;
  const Directory& directory_;
  const pshm::Mailboxes& mailboxes_;
  std::vector<pshm::Mapping> planes_;
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> vacant_;
  std::vector<std::pair<Enrolment, pshm::Board>> retired_;
  uint32_t slots_ = 0;
  uint32_t addresses_ = 0;
};

}  // namespace nabe::coll
