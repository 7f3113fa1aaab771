// How a rank ends. Once an outcome is in, every rank ends within its grace with its output written,
// whatever it was doing; a rank that others may still need stays until all have left.
#pragma once

#include <functional>

#include "core/job/host_state.h"

namespace nabe {

inline constexpr auto kWatcherTick = std::chrono::milliseconds(200);

// What the layers above do at each stage.
struct LifetimeHooks {
  std::function<Activity()> observe;  // each tick, on the watcher thread
  std::function<void()> leaving;      // the program has begun to exit
  std::function<void()> finished;     // nobody needs this rank any more
};

// Starts the watcher thread, and hooks the program's exit, unless that is done already.
void watch_lifetime(LifetimeHooks hooks);
// Collective. Returns once all ranks have left; the process's exit is then its own affair again.
void leave_and_go_on();

// Neighbours may need this process after its program has left, as other neighborhoods always may.
void stay_until_all_have_left();
// After an outcome, from a thread that waits for what can never come. If it is running the exit
// handlers, they get no more time than a rank that is not exiting.
void abandon_exit_handlers();

// Ends the whole job with `status`, unless an earlier failure has set another.
[[noreturn]] void exit_job(int status);

}  // namespace nabe
