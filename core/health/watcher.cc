// The thread that publishes what a rank is doing, and ends the rank once the job has an outcome.
#include <unistd.h>

#include <csignal>

#include "core/base/fail.h"
#include "core/base/process.h"
#include "core/base/threads.h"
#include "core/health/lifetime.h"
#include "core/launch/supervisor/supervisor.h"

namespace nabe {

using namespace std::chrono_literals;

class Lifetime::Watcher {
 public:
  explicit Watcher(Lifetime& rank) : rank_(rank) {}

  void run() {
    job_.record().presence.claim();
    if (rank_.monitor_) host_state_.overseer().claim();
    rank_.present_.set_value();
    if (!host_state_.facts().supervised) death_report_.emplace();
    for (Clock::time_point next_tick = Clock::now() + kTick;
         !rank_.outlives_job_ || !host_state_.await_finish(0s);) {
      if (rank_.monitor_ && death_report_) {
        rank_.monitor_->attend(*death_report_);
      } else {
        host_state_.await_outcome(host_state_.outcome() ? 20ms : kTick);
        check_overseer();
      }
      if (Clock::now() >= next_tick) {
        next_tick = Clock::now() + kTick - 10ms;
        job_.record().publish(rank_.hooks_.observe());
        if (launcher_ != 0 && has_ended(launcher_)) report_lost_launcher(launcher_);
        // A process ends with its last thread, and the library's must not count.
        if (rank_.joining_thread_ended_ && count_threads(false) == 0) {
          rank_.joining_thread_ended_ = false;
          start_thread("exit", [] { std::exit(0); });
        }
      }
      if (const std::optional<JobOutcome> outcome = host_state_.outcome()) obey(*outcome);
    }
    job_.record().presence.withdraw();
    if (rank_.monitor_) host_state_.overseer().withdraw();
  }

 private:
  void check_overseer() const {
    if (!host_state_.overseer().lost() || host_state_.await_finish(0s)) return;
    if (death_report_) {
      death_report_->report_loss(host_state_, host_state_.records()[0]);
    } else {
      report_lost_launcher(host_state_.facts().overseer);
    }
  }

  void report_lost_launcher(pid_t pid) const {
    if (!host_state_.decide({1, true}, kNoRank)) return;
    print_line(format_text("the launcher (pid %d on %s) was killed", pid, host_name().c_str()));
  }

  void obey(const JobOutcome& outcome) {
    const Clock::duration now = age_.elapsed();
    if (!decided_) decided_ = now;
    if (outcome.urgent && !urgent_) {
      urgent_ = now;
      if (job_.launcher()) flush_output();
    }
    if (urgent_ && now - *urgent_ > kUrgentGrace) end(outcome);

    const Clock::duration grace = job_.settings().exit_grace;
    const Clock::duration late = now - *decided_ - grace;
    RankState& record = job_.record();
    if (late < 0s) return;
    if (!host_state_.facts().supervised && late > kLeavingGraces * grace + kKillDelay) {
      fail(nullptr, "a rank did not finish exiting; see NABE_EXIT_GRACE");
    }
    if (record.phase == Phase::kGone) {
      if (record.cut_short && host_state_.await_finish(0s)) end(outcome);
      return;
    }
    if (record.phase == Phase::kLeaving ? exit_handlers_may_finish() : running_quit_handler(late))
      return;
    record.cut_short = true;
    if (!job_.launcher()) end(outcome);
    flush_output();
    host_state_.depart(record);
  }

  // The destructor of a condition variable, for one, waits for ever for threads that wait on it.
  bool exit_handlers_may_finish() const {
    return !rank_.abandoned_ && !(rank_.left_by_request_ && program_threads_are_deadlocked());
  }

  // GASNet tells a rank that another has exited by SIGQUIT, if it has a handler for that.
  bool running_quit_handler(Clock::duration late) {
    struct sigaction action = {};
    sigaction(SIGQUIT, nullptr, &action);
    if (!quit_sent_ && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
      quit_sent_ = kill(getpid(), SIGQUIT) == 0;
    }
    return quit_sent_ && late < kQuitHandlerTime;
  }

  [[noreturn]] void end(const JobOutcome& outcome) const {
    job_.record().cut_short = job_.record().phase != Phase::kGone;
    flush_output();
    if (!outcome.urgent) rank_.leave_launcher();
    _exit(outcome.status);
  }

  static constexpr auto kTick = 200ms;
  static constexpr auto kQuitHandlerTime = 400ms;

  Lifetime& rank_;
  Job& job_ = rank_.job_;
  const HostState& host_state_ = job_.host_state();
  pid_t launcher_ = job_.launcher() ? job_.launcher()->pid : 0;
  std::optional<DeathReport> death_report_;  // where no supervisor has one
  Stopwatch age_;
  std::optional<Clock::duration> decided_;  // each is an age
  std::optional<Clock::duration> urgent_;
  bool quit_sent_ = false;
};

void Lifetime::run_watcher() { Watcher(*this).run(); }

}  // namespace nabe
