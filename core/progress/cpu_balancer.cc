#include "core/progress/cpu_balancer.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <thread>

namespace nabe {
namespace {

using namespace std::chrono_literals;

// The neighbours' word may be stale, and the other CPU may be busy with work that they know nothing
// of, so moves that fail become rarer.
constexpr std::chrono::microseconds kLeastBetweenMoves = 500us;
constexpr std::chrono::microseconds kMostBetweenMoves = 64ms;
// The kernel adds up to 50 us to each.
constexpr auto kMoversNap = 1us;
constexpr auto kHostsNap = 70us;

}  // namespace

void CpuBalancer::publish(int cpu) const {
  pshm::Door& door = mailboxes_.door(mailboxes_.me());
  if (door.cpu() != cpu) door.set_cpu(cpu);
}

int CpuBalancer::announce() const {
  const int cpu = sched_getcpu();
  publish(cpu);
  return cpu;
}

bool CpuBalancer::review() {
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

  int best = here;
  for (int step = 1; step < CPU_SETSIZE; ++step) {
    const int cpu = (here + step) % CPU_SETSIZE;
    if (CPU_ISSET(cpu, &allowed) && others[cpu] < others[best]) best = cpu;
  }
  const int now_on = best == here ? here : move_to(best);
  const bool failed = best != here && now_on == here;
  between_moves_ = failed ? std::clamp(2 * between_moves_, kLeastBetweenMoves, kMostBetweenMoves)
                          : kLeastBetweenMoves;
  next_move_ = now + between_moves_;
  return now_on >= 0 && now_on < CPU_SETSIZE && others[now_on] == 0;
}

bool CpuBalancer::neighbour_here_computed_after(int64_t time) const {
  const int here = sched_getcpu();
  for (uint32_t member = 0; member < mailboxes_.members(); ++member) {
    const pshm::Door& door = mailboxes_.door(member);
    if (member != mailboxes_.me() && door.cpu() == here && door.computed_until > time) return true;
  }
  return false;
}

// The kernel wakes a sleeper on an idle CPU if its own is in use. So this thread naps, and those on
// the other CPU nap for longer.
int CpuBalancer::move_to(int cpu) const {
  for (uint32_t member = 0; member < mailboxes_.members(); ++member) {
    pshm::Door& door = mailboxes_.door(member);
    if (door.cpu() == cpu) door.in_the_way.store(true, std::memory_order_relaxed);
  }
  publish(cpu);  // so that no other moves for the same reason
  std::this_thread::sleep_for(kMoversNap);
  return announce();
}

void CpuBalancer::make_way() const {
  mailboxes_.door(mailboxes_.me()).in_the_way.store(false, std::memory_order_relaxed);
  std::this_thread::sleep_for(kHostsNap);
  announce();
}

}  // namespace nabe
