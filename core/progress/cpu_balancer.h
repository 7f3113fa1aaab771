// Keeps ranks that are awake spread over the CPUs. The kernel may leave two on one CPU for many
// milliseconds while another idles, and every message then costs a switch. It never changes an
// affinity, which is the program's. Only the thread that joined the job uses it.
#pragma once

#include <chrono>

#include "pshm/mailbox.h"

namespace nabe {

class CpuBalancer {
 public:
  explicit CpuBalancer(const pshm::Mailboxes& mailboxes) : mailboxes_(mailboxes) {}

  // Tells the neighbours which CPU this rank is on, and returns that.
  int announce() const;
  void announce_sleep() const { publish(pshm::Door::kNoCpu); }

  // Tries to move to an emptier CPU, if there is one. Returns whether no neighbour is awake on the
  // one that it is then on.
  bool review();
  // Whether a neighbour on this CPU has gone from computing to waiting since `time`. Any thread may
  // ask.
  bool neighbour_here_computed_after(int64_t time) const;
  // From a thread that waits: leaves its CPU idle for a moment, if a neighbour is moving there.
  void make_way_if_asked() const {
    if (mailboxes_.door(mailboxes_.me()).in_the_way.load(std::memory_order_relaxed)) make_way();
  }

 private:
  void publish(int cpu) const;
  int move_to(int cpu) const;  // returns where it has come
  void make_way() const;

  pshm::Mailboxes mailboxes_;
  std::chrono::steady_clock::time_point next_move_;
  std::chrono::microseconds between_moves_{};
};

}  // namespace nabe
