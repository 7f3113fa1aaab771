// Starts a job's ranks on this host, watches them, and reports how the job ended. It is no rank.
// When run() returns no rank is left, and the status is that of the first failure.
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/settings.h"
#include "core/launch/host/death_report.h"
#include "core/launch/host/host_state.h"
#include "core/launch/supervisor/handoff.h"

namespace nabe {

// After an urgent outcome: when ranks end themselves, and when the supervisor kills them.
inline constexpr auto kUrgentGrace = std::chrono::milliseconds(250);
inline constexpr auto kKillDelay = std::chrono::milliseconds(600);
// A rank that is already running its exit handlers gets this many times NABE_EXIT_GRACE.
inline constexpr int kLeavingGraces = 60;

struct LaunchPlan {
  Settings settings;
  std::string program;                 // to exec; if empty, the ranks return from start()
  std::vector<std::string> arguments;  // from argv[0]
  std::string plugin_folder;
  std::function<void(Rank)> in_child;
  std::optional<Clock::duration> timeout;
  std::function<void(const HostState&)> on_timeout;
};

// Stops this process's interval timers, which neither a fork nor an exec treats as a rank needs.
using Timers = std::array<itimerval, 3>;
Timers take_timers();
// Returns only on failure, with errno set.
void execute(const std::string& program, std::vector<std::string> arguments);

class Supervisor {
 public:
  static constexpr int kTimedOut = 124;

  explicit Supervisor(LaunchPlan plan);

  // Forks the ranks. Returns a handoff in each rank that does not exec, and nothing here.
  std::optional<Handoff> start();
  int run();

 private:
  Handoff become_rank(Rank rank);
  void hand_off_again() const;
  void take_signals(const pshm::Descriptor& signals);
  void reap();
  void note_end(RankState& record) const;
  void judge(Rank rank, int wait_status);
  void notice_wrapped_ranks() const;
  void enforce_deadlines();
  void signal_ranks(int signal) const;
  void end_descendants() const;
  void report_early_exit(const JobOutcome& outcome) const;

  LaunchPlan plan_;
  HostState host_state_;
  SupervisorSocket address_;
  pshm::Descriptor listener_;              // where the ranks exec
  std::vector<pshm::Descriptor> regions_;  // until all ranks have joined
  rlimit program_descriptors_ = {};
  sigset_t watched_ = {};
  sigset_t program_mask_ = {};
  struct sigaction program_sigchld_ = {};
  Timers program_timers_ = {};
  std::set<pid_t> earlier_children_;
  std::map<pid_t, Rank> ranks_;
  DeathReport death_report_;
  Stopwatch age_;
  std::optional<Clock::duration> decided_;  // each is an age
  std::optional<Clock::duration> urgent_;
  bool killed_ = false;
  bool interrupted_ = false;
};

}  // namespace nabe
