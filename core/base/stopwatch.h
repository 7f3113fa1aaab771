// The clock of every time-out. It counts only the time for which this process could run, so a job
// that is suspended, frozen or held in a debugger has as long left afterwards as it had before.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace nabe {

using Clock = std::chrono::steady_clock;

class Stopwatch {
 public:
  // Its owner reads it more often than this, so a longer gap means that the process was stopped.
  static constexpr Clock::duration kLongestGap = std::chrono::milliseconds(250);

  explicit Stopwatch(Clock::time_point now = Clock::now()) : read_at_(now) {}

  Clock::duration elapsed(Clock::time_point now = Clock::now()) {
    return elapsed_ += std::min(now - std::exchange(read_at_, now), kLongestGap);
  }

 private:
  Clock::time_point read_at_;
  Clock::duration elapsed_{};
};

inline void sleep_while_running(Clock::duration time) {
  for (Stopwatch slept; slept.elapsed() < time;)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace nabe
