#include "core/health/lifetime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/fail.h"
#include "core/base/threads.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr auto kFarewellTime = 20s;

std::atomic<Lifetime*> watched = nullptr;

[[gnu::destructor(101)]] void on_unload() { Lifetime::on_process_end(); }

// The library's threads and exit handlers outlive an interpreter's dlclose, so its code must too.
void stay_loaded() {
  if (Dl_info object = {}; dladdr(&watched, &object) != 0)
    dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace

Lifetime::Lifetime(Job& job, Hooks hooks) : job_(job), hooks_(std::move(hooks)) {
  if (job.exchange().me() == 0 && !host_state_.facts().supervised) monitor_.emplace(host_state_);
}

Lifetime* Lifetime::of_this_process() {
  Lifetime* rank = watched;
  return rank && rank->job_.record().pid == getpid() ? rank : nullptr;
}

void Lifetime::watch() {
  watched = this;
  static const pthread_key_t key = [] {
    stay_loaded();
    const auto on_program_exit = [](int status, void* /*unused*/) {
      Lifetime* rank = of_this_process();
      if (!rank) return;
      rank->begin_leaving();
      rank->own_status_ = status & 0xff;
      if (rank->own_status_ != 0) rank->host_state_.decide({status, false}, rank->job_.rank());
    };
    on_exit(on_program_exit, nullptr);
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void*) {
      if (Lifetime* rank = of_this_process()) rank->joining_thread_ended_ = true;
    });
    return created;
  }();
  // exit() destroys the calling thread's objects first, so this hears of it before the program's
  // exit handlers run, whenever they were registered.
  struct MainThreadExit {
    ~MainThreadExit() {
      if (Lifetime* rank = of_this_process()) rank->begin_leaving();
    }
  };
  if (gettid() == getpid()) {
    thread_local const MainThreadExit notice;
  }
  pthread_setspecific(key, &watched);
  // Until the watcher has claimed this rank's presence, the rank's death would go unseen.
  const std::future<void> claimed = present_.get_future();
  watcher_ = start_stoppable_thread("watcher", [this](const std::stop_token&) { run_watcher(); });
  claimed.wait();
}

void Lifetime::start_heartbeat() {
  if (!job_.placement().server || !monitor_) return;
  monitor_->keep(
      heartbeat_.emplace(host_state_, job_.take_leader_tree(), job_.settings().network_timeout));
}

// Returns whether this thread is the one that exits.
bool Lifetime::begin_leaving() {
  pid_t first = 0;
  if (!leaver_.compare_exchange_strong(first, gettid())) return first == gettid();
  Phase running = Phase::kRunning;
  job_.record().phase.compare_exchange_strong(running, Phase::kLeaving);
  hooks_.leaving();
  return true;
}

void Lifetime::leave_launcher() const {
  static std::atomic_flag leaving;
  static std::atomic<bool> left = false;
  if (!job_.launcher() || job_.hosted() || leaving.test_and_set()) return;
  start_thread("farewell", [] {
    sleep_while_running(kFarewellTime);
    if (left) return;
    fail(nullptr, "the launcher does not answer; did the program close its descriptors?");
  });
  job_.launcher()->table->leave();
  left = true;
}

void Lifetime::linger() const {
  const Clock::time_point start = Clock::now();
  while (!host_state_.await_finish(1s)) {
  }
  // The ranks that were cut short end with this one's status, and the launcher may blame any.
  const JobOutcome outcome = host_state_.outcome().value_or(JobOutcome{});
  if (job_.launcher() && outcome.status != 0 && !outcome.urgent &&
      host_state_.decided_by() == job_.rank() &&
      Clock::now() - start > job_.settings().exit_grace / 2) {
    print_line(format_text("rank %u exited with status %d, which ended the job", job_.rank(),
                           outcome.status));
  }
}

void Lifetime::on_process_end() {
  if (Lifetime* rank = of_this_process()) rank->finish();
}

void Lifetime::finish() {
  // Peers may still read this rank's segment through it, and a foreign launcher would take an
  // early exit for the end of the job.
  const bool lingers = job_.networked() || serves_neighbours_ || job_.launcher();
  if (lingers) flush_output();
  host_state_.depart(job_.record());
  if (lingers) linger();
  hooks_.finished();
  leave_launcher();
  // A foreign launcher passes on the first failure that it sees, and all ranks end together.
  const int status = host_state_.outcome().value_or(JobOutcome{}).status;
  if (job_.launcher() && own_status_ != 0 && own_status_ != status) _exit(status);
}

// GASNet ends a process at once in gasnet_exit, so its clients leave their threads running there.
// The exit handlers that Nabe runs must not turn that into a crash.
void Lifetime::allow_for_running_threads(int status) {
  static std::terminate_handler programs_own = nullptr;
  if (left_by_request_.exchange(true)) return;
  own_status_ = status & 0xff;
  overlook_other_threads_crashes();
  programs_own = std::set_terminate([] {
    const Lifetime* rank = watched;
    // With no exception, a destructor has found its std::thread still running.
    if (!rank || std::current_exception() || rank->leaver_ != gettid() || count_threads(false) < 2)
      programs_own();
    flush_output();
    on_process_end();
    _exit(rank->own_status_);
  });
}

void Lifetime::leave_and_go_on() {
  outlives_job_ = true;
  host_state_.depart(job_.record());
  watcher_.join();
  watched = nullptr;
}

void Lifetime::abandon_exit_handlers() {
  if (leaver_ == gettid()) abandoned_ = true;
}

void Lifetime::exit_job(int status) {
  if (Lifetime* rank = of_this_process()) {
    rank->host_state_.decide({status, false}, rank->job_.rank());
    if (!rank->begin_leaving()) {
      for (;;) pause();  // only one thread may run exit()
    }
    rank->allow_for_running_threads(status);
  }
  std::exit(status);
}

}  // namespace nabe
