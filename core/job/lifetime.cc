#include "core/job/lifetime.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "core/config/machine.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/job/steward.h"
#include "core/job/supervisor.h"
#include "core/job/threads.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr auto kQuitHandlerTime = 400ms;

const LifetimeHooks* hooks = nullptr;
std::atomic<bool> founder_ended = false;  // the thread that joined the job called pthread_exit

// A rank's forked children are not the rank.
bool is_rank() { return hooks && job().record().pid == getpid(); }

// Returns whether this thread is the one that exits.
bool begin_leaving() {
  static std::atomic<pid_t> leaver = 0;
  pid_t first = 0;
  if (!leaver.compare_exchange_strong(first, gettid())) return first == gettid();
  Phase running = Phase::kRunning;
  job().record().phase.compare_exchange_strong(running, Phase::kLeaving);
  hooks->leaving();
  return true;
}

void on_program_exit(int status, void* /*unused*/) {
  if (!is_rank()) return;
  begin_leaving();
  if (status % 256 != 0) job().roster().decide({status, false}, job().rank());
}

// Peers may still read this rank's segment over the network, and a foreign launcher would take an
// early exit for the end of the job.
bool must_linger() { return job().networked() || job().launcher(); }

void leave_launcher() {
  static std::atomic_flag left;
  if (job().launcher() && !left.test_and_set()) job().launcher()->leave();
}

// Runs after the program's exit handlers and static destructors, which may still communicate.
[[gnu::destructor(101)]] void on_process_end() {
  if (!is_rank()) return;
  if (must_linger()) flush_output();
  job().roster().depart(job().record());
  while (must_linger() && !job().roster().await_finish(1s)) {
  }
  hooks->finished();
  leave_launcher();
}

class Watcher {
 public:
  [[noreturn]] void run() {
    job().record().presence.claim();
    if (job().steward()) roster_.overseer().claim();
    for (Clock::time_point next_tick = Clock::now() + kWatcherTick;;) {
      if (job().steward()) {
        job().steward()->attend();
      } else {
        roster_.await_verdict(decided_ ? 20ms : kWatcherTick);
        check_overseer();
      }
      if (Clock::now() >= next_tick) {
        next_tick = Clock::now() + kWatcherTick - 10ms;
        job().record().publish(hooks->observe());
        // A process ends with its last thread, and the library's must not count.
        if (founder_ended && count_threads(false) == 0) {
          founder_ended = false;
          start_thread("exit", [] { std::exit(0); });
        }
      }
      if (const std::optional<Verdict> verdict = roster_.verdict()) obey(*verdict);
    }
  }

 private:
  void check_overseer() const {
    if (!roster_.overseer().lost() || roster_.await_finish(0s)) return;
    if (!roster_.decide({1, true}, kNoRank)) return;
    const std::string who = roster_.facts().supervised
                                ? "the launcher"
                                : format_text("rank %u", roster_.records()[0].rank.load());
    print_line(format_text("%s (pid %d on %s) was killed, or left through _exit", who.c_str(),
                           roster_.facts().overseer, host_name().c_str()));
  }

  void obey(const Verdict& verdict) {
    const Clock::time_point now = Clock::now();
    if (!decided_) decided_ = now;
    if (verdict.urgent && !urgent_) {
      urgent_ = now;
      if (job().launcher()) flush_output();
    }
    if (urgent_ && now - *urgent_ > kUrgentGrace) end(verdict);

    const Clock::duration grace = job().settings().exit_grace;
    const Clock::duration late = now - *decided_ - grace;
    Record& record = job().record();
    if (late < 0s) return;
    if (job().launcher() && late > kLeavingGraces * grace + kKillDelay) {
      fail(nullptr, "a rank did not finish exiting; see NABE_EXIT_GRACE");
    }
    if (record.phase == Phase::kGone) {
      if (record.cut_short && roster_.await_finish(0s)) end(verdict);
      return;
    }
    if (record.phase == Phase::kLeaving ? !record.activity().stuck : running_quit_handler(late)) {
      return;
    }
    record.cut_short = true;
    if (!job().launcher()) end(verdict);
    flush_output();
    roster_.depart(record);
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

  [[noreturn]] static void end(const Verdict& verdict) {
    job().record().cut_short = job().record().phase != Phase::kGone;
    flush_output();
    if (!verdict.urgent) leave_launcher();
    _exit(verdict.status);
  }

  const Roster& roster_ = job().roster();
  std::optional<Clock::time_point> decided_;
  std::optional<Clock::time_point> urgent_;
  bool quit_sent_ = false;
};

}  // namespace

void watch_lifetime(LifetimeHooks given) {
  hooks = new LifetimeHooks(std::move(given));
  on_exit(on_program_exit, nullptr);
  pthread_key_t key = 0;
  pthread_key_create(&key, [](void*) { founder_ended = true; });
  pthread_setspecific(key, &founder_ended);
  start_thread("watcher", [] { Watcher().run(); });
}

void exit_job(int status) {
  if (is_rank()) {
    job().roster().decide({status, false}, job().rank());
    if (!begin_leaving()) {
      for (;;) pause();  // only one thread may run exit()
    }
  }
  std::exit(status);
}

}  // namespace nabe
