#include "core/base/fail.h"

#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "core/base/bytes.h"
#include "core/base/job_outcome.h"
#include "core/base/machine.h"
#include "core/base/settings.h"

extern "C" {
[[gnu::visibility("default")]] volatile int gasnet_frozen = 0;
[[gnu::weak, gnu::visibility("default")]] void _gfortran_flush_i4(int32_t* unit);
}

namespace nabe {
namespace {

using namespace std::chrono_literals;

constexpr std::array kCrashes = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

// Plain data, since a signal handler reads it.
struct Reporter {
  SharedOutcome* outcome = nullptr;
  Rank rank = kNoRank;
  pid_t pid = 0;
  Clock::duration delay{};
  std::optional<bool> backtrace;
  bool freeze = false;
  std::atomic<pid_t> only_thread = 0;  // whose crash counts
  std::array<FixedText<200>, kCrashes.size()> crash_lines;
} constinit reporter;

// A rank's forked children are not the rank.
bool in_job() { return reporter.outcome && reporter.pid == getpid(); }

void write_error(std::string_view text) {
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

std::string prefixed(const char* call, const std::string& text) {
  return (reporter.rank == kNoRank ? "" : format_text("rank %u: ", reporter.rank)) +
         (call ? std::string(call) + ": " : "") + text;
}

// Threads often fail together. The first reports and ends the process, and the others give it time.
bool first_to_fail() {
  static std::atomic_flag failing;
  if (reporter.freeze || !failing.test_and_set()) return true;
  sleep_while_running(2s);
  return false;
}

int failed_status() {
  if (!in_job()) return 1;
  reporter.outcome->decide({1, true}, reporter.rank);
  return reporter.outcome->get().value_or(JobOutcome{1}).status;
}

// A unit stays locked throughout a READ or WRITE, which may never end, or may be the caller's own.
void flush_fortran() {
  const auto flush = [](void* /*unused*/) -> void* {
    int32_t standard_output = 6;
    _gfortran_flush_i4(&standard_output);
    _gfortran_flush_i4(nullptr);
    return nullptr;
  };
  pthread_t thread = {};
  if (pthread_create(&thread, nullptr, flush, nullptr) != 0) return;
  for (Stopwatch waited; waited.elapsed() < 300ms;) {
    const std::chrono::nanoseconds limit = (Clock::now() + 10ms).time_since_epoch();
    const timespec deadline = {limit / 1s, (limit % 1s).count()};
    if (pthread_clockjoin_np(thread, nullptr, CLOCK_MONOTONIC, &deadline) == 0) return;
  }
  pthread_detach(thread);
}

void on_crash(int signal) {
  if (in_job() && reporter.only_thread != 0 && reporter.only_thread != gettid()) {
    write_error(
        "nabe: a thread crashed while gasnet_exit ran the exit handlers, and was stopped\n");
    for (;;) pause();
  }
  if (in_job() && first_to_fail()) {
    if (reporter.freeze) freeze_for_debugger();
    if (reporter.outcome->decide({128 + signal, true}, reporter.rank)) {
      for (size_t i = 0; i < kCrashes.size(); ++i) {
        if (kCrashes[i] == signal) write_error(reporter.crash_lines[i].bytes.data());
      }
      if (reporter.backtrace.value_or(true)) print_backtrace(STDERR_FILENO);
    }
    sleep_while_running(reporter.delay);
  }
  std::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace

void fail(const char* call, const char* format, ...) {
  std::array<char, 2048> text;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);

  if (!first_to_fail()) _exit(failed_status());
  if (reporter.freeze || !in_job() || reporter.outcome->decide({1, true}, reporter.rank)) {
    print_line(prefixed(call, text.data()));
    if (reporter.backtrace.value_or(false)) print_backtrace(STDERR_FILENO);
  }
  if (reporter.freeze) freeze_for_debugger();
  const int status = failed_status();
  flush_output();
  if (in_job()) sleep_while_running(reporter.delay);
  _exit(status);
}

void warn(const char* call, const std::string& text) { print_line(prefixed(call, text)); }

void print_line(const std::string& text) { write_error("nabe: " + text + "\n"); }

std::string describe_death(Rank rank, int pid, int signal) {
  const char* name = sigabbrev_np(signal);
  return format_text("rank %u (pid %d on %s) was killed by SIG%s (%s)", rank, pid,
                     host_name().c_str(), name ? name : std::to_string(signal).c_str(),
                     strsignal(signal));
}

void print_backtrace(int fd) {
  std::array<void*, 64> frames;
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), fd);
}

void freeze_for_debugger() {
  dprintf(STDERR_FILENO, "nabe: pid %d waits for a debugger; to go on: set var gasnet_frozen = 0\n",
          getpid());
  gasnet_frozen = 1;
  while (gasnet_frozen) sleep(1);
}

void flush_output() {
  flockfile(stdout);
  std::cout.flush();
  std::clog.flush();
  fflush(stdout);
  // fflush(NULL) would wait for a thread that is blocked reading a stream. This flushes every
  // stream without waiting, and in glibc leaves them open.
  fcloseall();
  funlockfile(stdout);
  if (_gfortran_flush_i4) flush_fortran();
}

void report_failures_to(SharedOutcome& outcome, Rank rank, Clock::duration delay) {
  reporter.outcome = &outcome;
  reporter.rank = rank;
  reporter.pid = getpid();
  reporter.delay = delay;
}

void stop_reporting() {
  for (const int signal : kCrashes) {
    struct sigaction action = {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == on_crash)
      std::signal(signal, SIG_DFL);
  }
  reporter.outcome = nullptr;
  reporter.rank = kNoRank;
}

void overlook_other_threads_crashes() { reporter.only_thread = gettid(); }

void report_crashes(const Settings& settings) {
  reporter.backtrace = settings.backtrace;
  reporter.freeze = settings.freeze_on_error;

  void* frame = nullptr;
  backtrace(&frame, 1);  // its first call loads a library, which a handler must not

  // A stack overflow needs another stack to be reported on.
  stack_t stack = {};
  static bool spare_is_free = true;
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) &&
      std::exchange(spare_is_free, false)) {
    static std::array<std::byte, 1 << 17> spare;
    stack = {spare.data(), 0, spare.size()};
    sigaltstack(&stack, nullptr);
  }
  for (size_t i = 0; i < kCrashes.size(); ++i) {
    reporter.crash_lines[i] =
        FixedText<200>("nabe: " + describe_death(reporter.rank, getpid(), kCrashes[i]) + "\n");
    struct sigaction action = {};
    if (sigaction(kCrashes[i], nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_crash;
    action.sa_flags = SA_ONSTACK;
    sigaction(kCrashes[i], &action, nullptr);
  }
}

}  // namespace nabe
