// Keeps ranks that are awake spread over the CPUs. The kernel may leave two on one CPU for many
// milliseconds while another idles, and every message then costs a switch. It never changes an
// affinity, which is the program's. Only the thread that joined the job uses it.
#pragma once

#include <chrono>

#include "pshm/mailbox.h"

namespace nabe {

class Spreader {
 public:
  constexpr Spreader() = default;
  explicit Spreader(const pshm::Mailboxes& mailboxes) : mailboxes_(mailboxes) {}

  // Tells the neighbours which CPU this rank is on, and returns that.
  int announce() const;
  void announce_sleep() const { publish(pshm::Door::kNoCpu); }

  // Lets the kernel move this thread, if no neighbour is awake on another CPU that it may use.
  // Returns whether no neighbour is awake on this one.
  bool review();

 private:
  void publish(int cpu) const;

  pshm::Mailboxes mailboxes_;
  std::chrono::steady_clock::time_point next_move_;
};

}  // namespace nabe
