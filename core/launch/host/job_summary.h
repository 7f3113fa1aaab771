// A summary of some ranks' states. It travels between neighborhoods as it is, and changes only a
// few times in a job's life.
#pragma once

#include "core/launch/host/host_state.h"

namespace nabe {

struct JobSummary {
  Rank departed = kNoRank;  // some rank that is gone
  Rank present = kNoRank;   // some rank that is not
  Rank greeting = kNoRank;  // some rank without RankState::greeted

  void add(const JobSummary& other);
  bool operator==(const JobSummary&) const = default;
};

JobSummary summarize(const HostState& host_state);
// Tells a host state's members what a summary of the whole job has found.
void announce(const JobSummary& whole, const HostState& host_state);

}  // namespace nabe
