#include "core/launch/host/job_summary.h"

#include <algorithm>

namespace nabe {

void JobSummary::add(const JobSummary& other) {
  departed = std::min(departed, other.departed);
  present = std::min(present, other.present);
  greeting = std::min(greeting, other.greeting);
}

JobSummary summarize(const HostState& host_state) {
  JobSummary summary = {.departed = host_state.departed()};
  for (const RankState& record : host_state.records()) {
    if (record.phase == Phase::kGone) continue;
    summary.add(
        {.present = record.rank, .greeting = record.greeted ? kNoRank : record.rank.load()});
  }
  return summary;
}

void announce(const JobSummary& whole, const HostState& host_state) {
  host_state.note_departure(whole.departed);
  if (whole.greeting == kNoRank) host_state.note_all_greeted();
}

}  // namespace nabe
