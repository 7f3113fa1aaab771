// The engine's waiting half: it does between polls what the WaitPolicy chooses.
#include <sched.h>
#include <sys/resource.h>

#include <thread>
#include <utility>

#include "core/base/machine.h"
#include "core/progress/engine.h"

namespace nabe {
namespace {

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Whether another thread has taken this one's CPU since the last call.
bool was_displaced() {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return std::exchange(this_thread.displacements, usage.ru_nivcsw) != usage.ru_nivcsw;
}

// Yields, and returns whether no other thread has wanted the CPU the last few times.
bool yields_find_nobody() {
  constexpr unsigned kEnough = 3;
  static unsigned in_a_row = 0;
  was_displaced();
  sched_yield();
  in_a_row = was_displaced() ? 0 : std::min(in_a_row + 1, kEnough);
  return in_a_row == kEnough;
}

// Counts a thread for as long as it lives.
class Counted {
 public:
  explicit Counted(std::atomic<uint32_t>& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::atomic<uint32_t>& count_;
};

void publish_wait(const Wait& wait, const Reason& reason) {
  this_thread.call = reason.call;
  this_thread.awaited = reason.awaited;
  this_thread.waiting_since = wait.since;
  this_thread.long_rests += 1;
}

}  // namespace

[[gnu::noinline]] bool Engine::hold_back(Wait& wait, const Reason& reason) {
  if (wait.lag == Wait::kAside) {
    const int64_t time = now();
    if (choose_rest(wait, time) == Rest::kStandAside) {
      stand_aside(wait, reason, time);
      return false;
    }
    wait.lag = 0;
  }
  for (; wait.lag != 0; --wait.lag) relax();
  return true;
}

[[gnu::noinline]] void Engine::rest(Wait& wait, const Reason& reason) {
  if (wait.spins <= policy_.spins()) {
    if (!wanted(kNetwork)) return relax();
    wait.spins += WaitPolicy::kSpinsPerLook;
    return source(kNetwork).resting(false);
  }
  if (wait.yields == 0 && wait.spins <= WaitPolicy::kCrowdedSpins && this_thread.joined_the_job &&
      collectives_wanted_ && source(kCollectives).waits_only_elsewhere(balancer_.announce())) {
    return relax();
  }
  const int64_t time = now();
  if (wait.yields == 0) begin_resting(time);
  const Rest chosen = choose_rest(wait, time);
  tell_resting(chosen == Rest::kSleep);
  const bool missed_a_look = std::exchange(this_thread.missed_a_look, false);
  if (chosen == Rest::kSleep) return missed_a_look ? yield(time) : sleep(wait, reason, time);
  if (chosen == Rest::kStandAside) return stand_aside(wait, reason, time);
  if (time - wait.since > WaitPolicy::kYieldTime) publish_wait(wait, reason);
  if (time >= this_thread.spins_until) {
    yield(time);
    if (!policy_.spins_between_yields() || was_displaced()) return;
    this_thread.spins_until = time + WaitPolicy::time_between_yields(wait, time);
  }
  wait.spins = WaitPolicy::kEagerSpins;
}

// Tells the neighbours what this thread was doing before.
void Engine::begin_resting(int64_t time) {
  ThreadState& me = this_thread;
  me.spins_until = 0;
  if (time - me.rested_at > WaitPolicy::kLongestFairYield)
    door().computed_until.store(time, std::memory_order_relaxed);
  const bool soon = time - std::exchange(me.began_resting, time) < WaitPolicy::kLull;
  me.short_waits = soon ? me.short_waits + 1 : 0;
  if (me.short_waits >= WaitPolicy::kWaitsOfAnExchange)
    door().exchanging_at.store(time, std::memory_order_relaxed);
}

Company Engine::company() const { return {door().yielding + sleeping_, work_}; }

Rest Engine::choose_rest(Wait& wait, int64_t time) {
  return policy_.choose(wait, time, company(), [&] { return shortage(time); });
}

Shortage Engine::shortage(int64_t time) const {
  const pshm::Mailboxes& mailboxes = inbox_.mailboxes();
  unsigned awake = 0;
  unsigned waiting = 1;
  for (uint32_t member = 0; member < mailboxes.members(); ++member) {
    const pshm::Door& door = mailboxes.door(member);
    if (policy_.spins() == 0 && time - door.exchanging_at < WaitPolicy::kLull)
      return Shortage::kExchange;
    awake += door.cpu() != pshm::Door::kNoCpu;
    waiting += door.yielding;
  }
  if (awake >= cpus_ + waiting) return Shortage::kInJob;
  return runnable_threads() >= online_cpus_ + waiting ? Shortage::kOnHost : Shortage::kNone;
}

void Engine::sleep(Wait& wait, const Reason& reason, int64_t time) {
  pshm::Doorbell& bell = inbox_.bell();
  const pshm::Doorbell::Ticket ticket{wait.ticket};
  if (!bell.armed(ticket)) {
    // The caller now tests its condition, and the next turn polls, before any sleep.
    wait.ticket = static_cast<uint32_t>(bell.arm());
    return;
  }
  const std::chrono::nanoseconds limit(policy_.sleep_time(wait, time, company(), reason.announced));
  while_asleep(wait, reason, [&] { bell.sleep(ticket, limit); });
}

void Engine::stand_aside(Wait& wait, const Reason& reason, int64_t time) {
  wait.lag = Wait::kAside;
  const std::chrono::nanoseconds length(policy_.sleep_time(wait, time, company(), false));
  while_asleep(wait, reason, [&] { std::this_thread::sleep_for(length); });
}

template <class Sleep>
void Engine::while_asleep(const Wait& wait, const Reason& reason, Sleep&& sleep) {
  publish_wait(wait, reason);
  const Counted asleep(sleeping_);
  if (this_thread.joined_the_job) balancer_.announce_sleep();
  sleep();
  this_thread.rested_at = now();
  if (this_thread.joined_the_job) balancer_.announce();
}

void Engine::yield(int64_t start) {
  const uint32_t interval = policy_.yields_per_review(inbox_.mailboxes().members());
  if (this_thread.joined_the_job && ++this_thread.yields >= interval) {
    this_thread.yields = 0;
    const bool alone = balancer_.review();
    // The doors say nothing of other neighborhoods on this host, or of polling threads.
    if (crowded()) policy_.set_alone(alone && (sees_whole_host_ || yields_find_nobody()));
  }
  if (this_thread.joined_the_job) balancer_.make_way_if_asked();
  const Counted yielding(door().yielding);
  sched_yield();
  const int64_t end = this_thread.rested_at = now();
  policy_.note_yield(start, end - start, [&] {
    return balancer_.neighbour_here_computed_after(end - WaitPolicy::kLongestFairYield / 2);
  });
}

void Engine::tell_resting(bool to_sleep) const {
  for (const Slot slot : {kNetwork, kNeighbours, kDevices}) {
    if (wanted(slot)) source(slot).resting(to_sleep);
  }
}

}  // namespace nabe
