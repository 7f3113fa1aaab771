// Proof that a collective can never finish, because a member has left the job without doing its
// part. It counts only once the program tests the collective or waits for it.
#pragma once

#include <optional>

#include "core/ops/coll/messages.h"

namespace nabe::coll {

struct Absence {
  Rank job_rank() const { return group->member(member).job_rank; }
  // To be asked once the group has run again, as far as it goes.
  bool still_blocks() const {
    return group->first && group->sequence == sequence && (never_began || group->awaited == member);
  }

  const Group* group;
  uint64_t sequence;
  uint32_t member;
  bool never_began;  // and the collective needs everyone; otherwise it is the awaited member
};

// For a group with a collective in flight.
std::optional<Absence> find_absence(const HangDetector& hangs, const Group& group);

}  // namespace nabe::coll
