// How a rank ends. Once the job has an outcome, every rank ends within its grace with its output
// written, whatever it was doing; a rank that others may still need stays until all have left.
#pragma once

#include <functional>
#include <future>
#include <thread>

#include "core/health/neighborhood_monitor.h"
#include "core/launch/job.h"

namespace nabe {

class Lifetime {
 public:
  // What the layers above do at each stage.
  struct Hooks {
    std::function<Activity()> observe;  // five times a second, on the watcher thread
    std::function<void()> leaving;      // the program has begun to exit
    std::function<void()> finished;     // nobody needs this rank any more
  };

  Lifetime(Job& job, Hooks hooks);

  // Starts the watcher thread, and hooks the program's exit.
  void watch();
  // After start-up's last agreement: neighborhoods that no supervisor watches now watch each other.
  void start_heartbeat();
  // Collective. Returns once all ranks have left; the process's exit is then its own affair again.
  void leave_and_go_on();
  // Neighbours may need this process after its program has left, as other neighborhoods always may.
  void stay_until_all_have_left() { serves_neighbours_ = true; }
  // For a thread that waits for what can never come, in a job that has an outcome. If it is running
  // the exit handlers, they get no more time than a rank that is not exiting.
  void abandon_exit_handlers();

  // Ends the whole job with `status`, unless an earlier failure has set another.
  [[noreturn]] static void exit_job(int status);
  // Runs after the program's exit handlers and static destructors, which may still communicate.
  static void on_process_end();

 private:
  class Watcher;

  // For the process's exit hooks, which take no argument. Null in a rank's forked child.
  static Lifetime* of_this_process();
  bool begin_leaving();
  void finish();
  void linger() const;
  void leave_launcher() const;
  void allow_for_running_threads(int status);
  void run_watcher();

  Job& job_;
  const HostState& host_state_ = job_.host_state();
  Hooks hooks_;
  std::optional<Heartbeat> heartbeat_;
  std::optional<NeighborhoodMonitor>
      monitor_;  // on a neighborhood's first rank, with no supervisor
  std::atomic<bool> joining_thread_ended_ = false;  // by pthread_exit
  std::atomic<pid_t> leaver_ = 0;                   // the thread that runs the exit handlers
  std::atomic<bool> left_by_request_ = false;       // through exit_job()
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> serves_neighbours_ = false;
  std::atomic<bool> outlives_job_ = false;  // the process goes on when the job has finished
  int own_status_ = 0;
  std::promise<void> present_;
  std::jthread watcher_;
};

}  // namespace nabe
