// Notices that a job can never finish because a rank has left while others wait.
// A rank that computes, or is stopped, never counts as waiting.
#pragma once

#include <optional>
#include <string>

#include "core/job/roster.h"

namespace nabe {

// A summary of some ranks. It travels between neighborhoods as it is.
struct Census {
  Rank departed = kNoRank;  // some rank that is gone, or stuck on its way out
  Rank waiter = kNoRank;    // some rank that is stuck
  Rank present = kNoRank;   // some rank that is not gone
  Rank busy = kNoRank;      // some rank that is neither

  void add(const Census& other);
  bool operator==(const Census&) const = default;
};

Census take_census(const Roster& roster);

// Ends the job once the same evidence has stood for a while.
class HangDetector {
 public:
  // `whole` covers the job; where there is none, only a wait for a known rank counts.
  void check(const Roster& roster, const std::optional<Census>& whole);

 private:
  std::optional<Clock::time_point> since_;
};

}  // namespace nabe
