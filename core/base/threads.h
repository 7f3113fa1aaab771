// The library's own threads. They block every signal, so the program's signals reach only its own.
#pragma once

#include <signal.h>

#include <functional>
#include <thread>

namespace nabe {

// The mask of the library's threads, by which they are also recognised.
sigset_t library_signal_mask();

// For calls that may start threads, which inherit the mask.
template <class Body>
auto with_signals_blocked(Body&& body) {
  struct Blocked {
    Blocked() {
      const sigset_t mask = library_signal_mask();
      pthread_sigmask(SIG_SETMASK, &mask, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before;
  } const blocked;
  return body();
}

// Starts a thread, named for debuggers. An exception in it ends the job.
[[nodiscard]] std::jthread start_stoppable_thread(const char* name,
                                                  std::function<void(const std::stop_token&)> body);
// Likewise, but nobody waits for it.
void start_thread(const char* name, std::function<void()> body);

// This process's live threads; `all` counts the library's too.
unsigned count_threads(bool all = true);
// Whether the program has several threads, and each waits for a lock, a condition or another thread
// with no time-out.
bool program_threads_are_deadlocked();

}  // namespace nabe
