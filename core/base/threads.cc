#include "core/base/threads.h"

#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <sstream>
#include <vector>

#include "core/base/fail.h"
#include "core/base/machine.h"
#include "core/base/process.h"
#include "core/base/quantity.h"

namespace nabe {
namespace {

// Their folders in /proc.
std::vector<std::string> live_threads(bool all) {
  const std::string ours =
      all ? "" : with_signals_blocked([] { return status_field("/proc/thread-self", "SigBlk"); });
  std::vector<std::string> threads;
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    if (status_field(task.path(), "State").starts_with('Z')) continue;
    if (all || status_field(task.path(), "SigBlk") != ours) threads.push_back(task.path());
  }
  return threads;
}

bool waits_for_ever(const std::string& thread) {
  long call = -1;
  std::array<uint64_t, 4> arguments = {};
  std::istringstream fields = plain_stream(read_file(thread + "/syscall"));
  fields >> call >> std::hex;
  for (uint64_t& argument : arguments) fields >> argument;
  return fields && call == SYS_futex && arguments[3] == 0;
}

}  // namespace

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

std::jthread start_stoppable_thread(const char* name,
                                    std::function<void(const std::stop_token&)> body) {
  try {
    return with_signals_blocked([&] {
      return std::jthread([name, body = std::move(body)](const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), (std::string("nabe-") + name).c_str());
        guarded(name, [&] { body(stop); });
      });
    });
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "starting a thread (see ulimit -u, -v and -s)");
  }
}

void start_thread(const char* name, std::function<void()> body) {
  start_stoppable_thread(name, [body = std::move(body)](const std::stop_token&) {
    body();
  }).detach();
}

unsigned count_threads(bool all) { return live_threads(all).size(); }

bool program_threads_are_deadlocked() {
  // How often each has been switched out, if all are blocked.
  const auto look = []() -> std::optional<std::string> {
    const std::vector<std::string> threads = live_threads(false);
    if (threads.size() < 2 || !std::ranges::all_of(threads, waits_for_ever)) return std::nullopt;
    std::string switches;
    for (const std::string& thread : threads)
      switches += thread + status_field(thread, "voluntary_ctxt_switches");
    return switches;
  };
  // Threads are seen one after another, so one look could miss a lock being handed round.
  const std::optional<std::string> first = look();
  return first && look() == first && look() == first;
}

}  // namespace nabe
