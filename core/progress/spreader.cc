#include "core/progress/spreader.h"

#include <sched.h>

#include <array>

namespace nabe {
namespace {

// The neighbours' word may be stale, and the kernel may disagree.
constexpr auto kBetweenMoves = std::chrono::milliseconds(1);

}  // namespace

void Spreader::publish(int cpu) const {
  pshm::Door& door = mailboxes_.door(mailboxes_.me());
  if (door.cpu() != cpu) door.set_cpu(cpu);
}

int Spreader::announce() const {
  const int cpu = sched_getcpu();
  publish(cpu);
  return cpu;
}

bool Spreader::review() {
  const int here = announce();
  if (here < 0 || here >= CPU_SETSIZE) return false;
  std::array<uint16_t, CPU_SETSIZE> others = {};
  for (uint32_t member = 0; member < mailboxes_.members(); ++member) {
    const int cpu = mailboxes_.door(member).cpu();
    if (member != mailboxes_.me() && cpu >= 0 && cpu < CPU_SETSIZE) ++others[cpu];
  }
  const auto now = std::chrono::steady_clock::now();
  cpu_set_t allowed;
  if (others[here] == 0 || now < next_move_ ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return others[here] == 0;
  }
  next_move_ = now + kBetweenMoves;

  int best = here;
  for (int step = 1; step < CPU_SETSIZE; ++step) {
    const int cpu = (here + step) % CPU_SETSIZE;
    if (CPU_ISSET(cpu, &allowed) && others[cpu] < others[best]) best = cpu;
  }
  if (best == here) return false;
  publish(best);
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(best, &only);
  sched_setaffinity(0, sizeof only, &only);
  sched_setaffinity(0, sizeof allowed, &allowed);
  return others[best] == 0;
}

}  // namespace nabe
