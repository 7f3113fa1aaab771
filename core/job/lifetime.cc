#include "core/job/lifetime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <future>

#include "core/config/machine.h"
#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/job/neighborhood_monitor.h"
#include "core/job/process.h"
#include "core/job/supervisor.h"
#include "core/job/threads.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr auto kQuitHandlerTime = 400ms;
constexpr auto kFarewellTime = 20s;

const LifetimeHooks* hooks = nullptr;
std::jthread* watcher = nullptr;
std::atomic<bool> joining_thread_ended =
    false;                                  // the thread that joined the job called pthread_exit
std::atomic<pid_t> leaver = 0;              // the thread that runs the exit handlers
std::atomic<bool> left_by_request = false;  // through exit_job()
std::atomic<bool> abandoned = false;
std::atomic<bool> serves_neighbours = false;
std::atomic<bool> outlives_job = false;  // the process goes on when the job has finished
int own_status = 0;

// A rank's forked children are not the rank.
bool is_rank() { return hooks && job().record().pid == getpid(); }

// Returns whether this thread is the one that exits.
bool begin_leaving() {
  pid_t first = 0;
  if (!leaver.compare_exchange_strong(first, gettid())) return first == gettid();
  Phase running = Phase::kRunning;
  job().record().phase.compare_exchange_strong(running, Phase::kLeaving);
  hooks->leaving();
  return true;
}

// exit() destroys the calling thread's objects first, so this hears of it before the program's
// exit handlers run, whenever they were registered.
struct MainThreadExit {
  ~MainThreadExit() {
    if (is_rank()) begin_leaving();
  }
};

void on_program_exit(int status, void* /*unused*/) {
  if (!is_rank()) return;
  begin_leaving();
  own_status = status & 0xff;
  if (own_status != 0) job().host_state().decide({status, false}, job().rank());
}

// Peers may still read this rank's segment through it, and a foreign launcher would take an
// early exit for the end of the job.
bool must_linger() { return job().networked() || serves_neighbours || job().launcher(); }

void leave_launcher() {
  static std::atomic_flag leaving;
  static std::atomic<bool> left = false;
  if (!job().launcher() || job().hosted() || leaving.test_and_set()) return;
  start_thread("farewell", [] {
    sleep_while_running(kFarewellTime);
    if (left) return;
    fail(nullptr, "the launcher does not answer; did the program close its descriptors?");
  });
  job().launcher()->table->leave();
  left = true;
}

void linger() {
  const HostState& host_state = job().host_state();
  const Clock::time_point start = Clock::now();
  while (!host_state.await_finish(1s)) {
  }
  // The ranks that were cut short end with this one's status, and the launcher may blame any.
  const JobOutcome outcome = host_state.outcome().value_or(JobOutcome{});
  if (job().launcher() && outcome.status != 0 && !outcome.urgent &&
      host_state.decided_by() == job().rank() &&
      Clock::now() - start > job().settings().exit_grace / 2) {
    print_line(format_text("rank %u exited with status %d, which ended the job", job().rank(),
                           outcome.status));
  }
}

// Runs after the program's exit handlers and static destructors, which may still communicate.
[[gnu::destructor(101)]] void on_process_end() {
  if (!is_rank()) return;
  if (must_linger()) flush_output();
  job().host_state().depart(job().record());
  if (must_linger()) linger();
  hooks->finished();
  leave_launcher();
  // A foreign launcher passes on the first failure that it sees, and all ranks end together.
  const int status = job().host_state().outcome().value_or(JobOutcome{}).status;
  if (job().launcher() && own_status != 0 && own_status != status) _exit(status);
}

// GASNet ends a process at once in gasnet_exit, so its clients leave their threads running there.
// The exit handlers that Nabe runs must not turn that into a crash.
void allow_for_running_threads(int status) {
  static std::terminate_handler programs_own = nullptr;
  if (left_by_request.exchange(true)) return;
  own_status = status & 0xff;
  overlook_other_threads_crashes();
  programs_own = std::set_terminate([] {
    // With no exception, a destructor has found its std::thread still running.
    if (std::current_exception() || leaver != gettid() || count_threads(false) < 2) programs_own();
    flush_output();
    on_process_end();
    _exit(own_status);
  });
}

class Watcher {
 public:
  void run(std::promise<void>& present) {
    job().record().presence.claim();
    if (job().monitor()) host_state_.overseer().claim();
    present.set_value();
    if (!host_state_.facts().supervised) death_report_.emplace();
    for (Clock::time_point next_tick = Clock::now() + kWatcherTick;
         !outlives_job || !host_state_.await_finish(0s);) {
      if (job().monitor() && death_report_) {
        job().monitor()->attend(*death_report_);
      } else {
        host_state_.await_outcome(host_state_.outcome() ? 20ms : kWatcherTick);
        check_overseer();
      }
      if (Clock::now() >= next_tick) {
        next_tick = Clock::now() + kWatcherTick - 10ms;
        job().record().publish(hooks->observe());
        if (launcher_ != 0 && has_ended(launcher_)) report_lost_launcher(launcher_);
        // A process ends with its last thread, and the library's must not count.
        if (joining_thread_ended && count_threads(false) == 0) {
          joining_thread_ended = false;
          start_thread("exit", [] { std::exit(0); });
        }
      }
      if (const std::optional<JobOutcome> outcome = host_state_.outcome()) obey(*outcome);
    }
    job().record().presence.withdraw();
    if (job().monitor()) host_state_.overseer().withdraw();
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
      if (job().launcher()) flush_output();
    }
    if (urgent_ && now - *urgent_ > kUrgentGrace) end(outcome);

    const Clock::duration grace = job().settings().exit_grace;
    const Clock::duration late = now - *decided_ - grace;
    RankState& record = job().record();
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
    if (!job().launcher()) end(outcome);
    flush_output();
    host_state_.depart(record);
  }

  // The destructor of a condition variable, for one, waits for ever for threads that wait on it.
  static bool exit_handlers_may_finish() {
    return !abandoned && !(left_by_request && program_threads_are_deadlocked());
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

  [[noreturn]] static void end(const JobOutcome& outcome) {
    job().record().cut_short = job().record().phase != Phase::kGone;
    flush_output();
    if (!outcome.urgent) leave_launcher();
    _exit(outcome.status);
  }

  const HostState& host_state_ = job().host_state();
  pid_t launcher_ = job().launcher() ? job().launcher()->pid : 0;
  std::optional<DeathReport> death_report_;  // where no supervisor has one
  Stopwatch age_;
  std::optional<Clock::duration> decided_;  // each is an age
  std::optional<Clock::duration> urgent_;
  bool quit_sent_ = false;
};

// The library's threads and exit handlers outlive an interpreter's dlclose, so its code must too.
void stay_loaded() {
  if (Dl_info object = {}; dladdr(&outlives_job, &object) != 0)
    dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace

void watch_lifetime(LifetimeHooks given) {
  if (hooks) return;
  hooks = &keep_for_job(std::move(given));
  static const pthread_key_t key = [] {
    stay_loaded();
    on_exit(on_program_exit, nullptr);
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void*) { joining_thread_ended = true; });
    return created;
  }();
  if (gettid() == getpid()) {
    thread_local const MainThreadExit notice;
  }
  pthread_setspecific(key, &joining_thread_ended);
  // Until the watcher has claimed this rank's presence, the rank's death would go unseen.
  std::promise<void>& present = keep_for_job(std::promise<void>());
  const std::future<void> claimed = present.get_future();
  watcher = &keep_for_job(start_stoppable_thread(
      "watcher", [&present](const std::stop_token&) { Watcher().run(present); }));
  claimed.wait();
}

void leave_and_go_on() {
  outlives_job = true;
  job().host_state().depart(job().record());
  watcher->join();
  hooks = nullptr;
  outlives_job = serves_neighbours = false;
}

void stay_until_all_have_left() { serves_neighbours = true; }

void abandon_exit_handlers() {
  if (leaver == gettid()) abandoned = true;
}

void exit_job(int status) {
  if (is_rank()) {
    job().host_state().decide({status, false}, job().rank());
    if (!begin_leaving()) {
      for (;;) pause();  // only one thread may run exit()
    }
    allow_for_running_threads(status);
  }
  std::exit(status);
}

}  // namespace nabe
