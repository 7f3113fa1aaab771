// A summary of some ranks' states. It travels between neighborhoods as it is, and changes only a
// few times in a job's life.
#pragma once

#include "core/job/roster.h"

namespace nabe {

struct Census {
  Rank departed = kNoRank;  // some rank that is gone
  Rank present = kNoRank;   // some rank that is not
  Rank greeting = kNoRank;  // some rank without Record::greeted

  void add(const Census& other);
  bool operator==(const Census&) const = default;
};

Census take_census(const Roster& roster);
// Tells a roster's members what a census of the whole job has found.
void announce(const Census& whole, const Roster& roster);

}  // namespace nabe
