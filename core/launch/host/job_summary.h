// A summary of some ranks' states. It travels between neighborhoods as it is, and changes only a
// few times in a job's life.
#pragma once

#include <algorithm>

#include "core/launch/host/host_state.h"

namespace nabe {

struct JobSummary {
  Rank departed = kNoRank;  // some rank that is gone
  Rank present = kNoRank;   // some rank that is not
  Rank greeting = kNoRank;  // some rank without RankState::greeted

  void add(const JobSummary& other) {
    departed = std::min(departed, other.departed);
    present = std::min(present, other.present);
    greeting = std::min(greeting, other.greeting);
  }
  bool operator==(const JobSummary&) const = default;
};

inline JobSummary summarize(const HostState& host_state) {
  JobSummary summary = {.departed = host_state.departed()};
  for (const RankState& record : host_state.records()) {
    if (record.phase == Phase::kGone) continue;
    summary.add(
        {.present = record.rank, .greeting = record.greeted ? kNoRank : record.rank.load()});
  }
  return summary;
}
// Tells a host state's members what a summary of the whole job has found.
inline void announce(const JobSummary& whole, const HostState& host_state) {
  host_state.note_departure(whole.departed);
  if (whole.greeting == kNoRank) host_state.note_all_greeted();
}

}  // namespace nabe
