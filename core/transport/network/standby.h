// Where the network thread sleeps. Either it listens to the network, or the program attends to
// that, and keeps putting off the thread's alarm. The change between the two wakes nobody, so a
// program that polls never loses its CPU to the thread.
#pragma once

#include <chrono>

#include "core/base/observed.h"
#include "core/base/stopwatch.h"
#include "pshm/region.h"

namespace nabe::network {

class Standby {
 public:
  // The longest that the network goes unattended.
  static constexpr std::chrono::microseconds kTick{900};

  // `network` is readable when there is work, or is -1. Throws.
  explicit Standby(int network);

  // These three are for the holder of the transport's lock.
  void listen();
  void attend(Clock::time_point now) {
    if (listening_ || now > Clock::time_point(alarm_) - kTick / 4) put_off_alarm(now);
  }
  // Has the thread look in at once.
  void abandon();

  bool listening() const { return listening_; }
  bool is_attended(Clock::time_point now) const { return now < Clock::time_point(alarm_); }

  // Both last until the alarm or a waking, or for `time`. A nap does not heed the network.
  enum Cause { kTime, kSummons, kNetwork };
  Cause sleep(std::chrono::nanoseconds time) const { return wait(gate_.get(), time); }
  void nap(std::chrono::nanoseconds time) const { wait(-1, time); }
  // From any thread.
  void wake() const;

 private:
  void put_off_alarm(Clock::time_point now);
  Cause wait(int gate, std::chrono::nanoseconds time) const;
  void set_gate(int operation, bool open);

  int network_;
  pshm::Descriptor bell_;
  pshm::Descriptor timer_;
  pshm::Descriptor gate_;  // readable when the network is, while the thread listens
  Observed<bool> listening_;
  Observed<Clock::time_point> alarm_;
};

}  // namespace nabe::network
