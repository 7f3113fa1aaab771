#include "core/job/threads.h"

#include <pthread.h>

#include <filesystem>
#include <thread>

#include "core/job/fail.h"
#include "core/job/process.h"

namespace nabe {

sigset_t library_signal_mask() {
  sigset_t mask;
  sigfillset(&mask);
  // A fault is delivered even when blocked, but then without its report. Linux never sends
  // SIGSTKFLT, which sets this mask apart from any that a program would choose.
  for (const int open : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSTKFLT}) {
    sigdelset(&mask, open);
  }
  return mask;
}

void start_thread(const char* name, std::function<void()> body) {
  with_signals_blocked([&] {
    std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), (std::string("nabe-") + name).c_str());
      guarded(name, body);
    }).detach();
  });
}

unsigned count_threads(bool all) {
  const std::string ours =
      all ? "" : with_signals_blocked([] { return status_field("/proc/thread-self", "SigBlk"); });
  unsigned count = 0;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    if (status_field(task.path(), "State").starts_with('Z')) continue;
    if (all || status_field(task.path(), "SigBlk") != ours) ++count;
  }
  return count;
}

}  // namespace nabe
