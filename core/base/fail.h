// How a rank reports what it cannot go on from. A job prints one such message, from the first rank
// to fail: "nabe: rank 1: CALL: the value, the limit, and what to change".
#pragma once

#include <exception>
#include <string>

#include "core/base/limits.h"
#include "core/base/stopwatch.h"

namespace nabe {

struct SharedOutcome;
struct Settings;

// Reports, and ends the job with status 1. `call` may be null. Works before start-up too.
[[noreturn, gnu::cold]] void fail(const char* call, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

// Reports an error that the program is also told about.
[[gnu::cold]] void warn(const char* call, const std::string& text);

// Runs `body`, turning an exception into a failure of `call`.
template <class Body>
auto guarded(const char* call, Body&& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    fail(call, "%s", error.what());
  }
}

void print_backtrace(int fd);
// Waits until a debugger clears `gasnet_frozen`.
void freeze_for_debugger();

// Writes out what the program has printed, whatever its other threads are doing.
void flush_output();

// "nabe: TEXT" and a newline, in one write to standard error.
void print_line(const std::string& text);
// "rank 1 (pid 7 on HOST) was killed by SIGSEGV (Segmentation fault)".
std::string describe_death(Rank rank, int pid, int signal);

// From here on, a failure is this rank's and decides `outcome`. The rank ends `delay` after it.
void report_failures_to(SharedOutcome& outcome, Rank rank, Clock::duration delay);
// Applies the settings, and reports each fatal signal that the program does not handle.
void report_crashes(const Settings& settings);
// Undoes both.
void stop_reporting();
// From here on, a crash in any thread but this one only stops that thread.
void overlook_other_threads_crashes();

}  // namespace nabe
