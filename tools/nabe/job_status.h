// What a job's ranks on this host are doing, read from their host states without disturbing them.
// `nabe status` and `nabe run --timeout` print the same report from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/launch/host/host_state.h"

namespace nabe::command {

enum class State { kStarting, kRunning, kWaiting, kStopped, kExiting, kExited };
const char* state_name(State state);

struct RankStatus {
  Rank rank;
  int pid;
  State state;
  double seconds;  // that it has waited, or been stopped
  Activity activity;
};

struct JobStatus {
  int pid;  // the supervisor, or else the first rank on this host
  std::string program;
  Rank size;
  std::vector<RankStatus> ranks;  // those on this host, ascending
};

JobStatus read_job(const HostState& host_state);
// This user's jobs; given `pid`, those with a rank that is that process or descends from it.
std::vector<JobStatus> find_jobs(std::optional<int> pid);

// Whom `waiter` really waits for: the first along its chain that is not in the same collective.
std::optional<Rank> holdout(const JobStatus& job, const RankStatus& waiter);
// Sentences such as "ranks 0, 2 and 3 have waited 41 s in a barrier for rank 1".
std::vector<std::string> summarize(const JobStatus& job);
std::string format_job(const JobStatus& job);

void report_timeout(Clock::duration timeout, const std::vector<JobStatus>& jobs);

}  // namespace nabe::command
