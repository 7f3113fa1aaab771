#include "core/progress/spreader.h"

#include <sched.h>

#include <array>
#include <thread>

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

  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed) || others[cpu] != 0) continue;
    // The kernel wakes a sleeper on an idle CPU, if its own is in use.
    announce_sleep();
    std::this_thread::sleep_for(std::chrono::nanoseconds(1));
    const int now_on = announce();
    return now_on >= 0 && now_on < CPU_SETSIZE && others[now_on] == 0;
  }
  return false;
}

}  // namespace nabe
