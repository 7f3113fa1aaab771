#include "core/progress/engine.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "core/am/handlers.h"

namespace nabe {
namespace {

using pshm::Channel;
using std::chrono::nanoseconds;

constexpr uint32_t kLag = 48;  // pause instructions
constexpr unsigned kLongBatch = 128;

// Replies often free what a sender is about to allocate again, so they must not wait for long.
constexpr uint64_t kTimeBetweenPolls = 2'000;
constexpr uint64_t kTimeBetweenNetworkPolls = 32'000;  // each is a system call
constexpr uint64_t kMostSendsPerPoll = 128;

constexpr uint32_t kEagerSpins = 256;  // without a pause instruction, which would delay a reply
constexpr uint32_t kSpins = 1024;
constexpr uint32_t kCrowdedSpins = 128;
constexpr uint32_t kYieldsPerReview = 32;
constexpr uint32_t kLeastYields = 4;
constexpr int64_t kYieldTime = 1'000'000;
constexpr int64_t kPoliteYieldTime = 20'000;
// A yield to a thread that computes lasts its whole time slice, whereas a sleeper that is woken
// runs at once. While such yields recur, waits sleep instead, for twice as long each time that
// they have gained by it.
constexpr int64_t kLongestFairYield = 700'000;
constexpr int64_t kTurnOfWaitingRank = 20'000;
constexpr int64_t kShortestSleep = 100'000;
constexpr int64_t kLongestSleep = 4'000'000;  // for each rank that shares a CPU
constexpr int64_t kLongestCrowdedSleep = 100'000'000;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

int64_t now() { return nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Yields, and returns whether no other thread has wanted the CPU the last few times.
bool yields_find_nobody() {
  constexpr unsigned kEnough = 3;
  static unsigned in_a_row = 0;
  const auto switches = [] {
    rusage usage = {};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  };
  const auto before = switches();
  sched_yield();
  in_a_row = switches() == before ? std::min(in_a_row + 1, kEnough) : 0;
  return in_a_row == kEnough;
}

}  // namespace

void Engine::open(const pshm::Mailboxes& mailboxes) {
  inbox_.open(mailboxes);
  balancer_ = CpuBalancer(mailboxes);
  this_thread.joined_the_job = true;
  static_assert(offsetof(Engine, collectives_wanted_) ==
                offsetof(Engine, wanted_) + sizeof wanted_);
  welcome_threads({&inbox_, reinterpret_cast<const uint32_t*>(&wanted_)});
}

void Engine::set_crowding(unsigned ranks, unsigned cpus) {
  crowded_ = ranks > cpus;
  sees_whole_host_ = ranks == inbox_.mailboxes().members();
  set_spinning(!crowded_);
  const int64_t sharers = (ranks + cpus - 1) / cpus;
  longest_sleep_ = std::min(kLongestSleep * sharers, kLongestCrowdedSleep);
  longest_fair_yield_ = kLongestFairYield + sharers * kTurnOfWaitingRank;
  yield_time_ = kYieldTime + (sharers - 1) * kLeastYields * kTurnOfWaitingRank;
  // Ranks that take turns on a CPU gain nothing from large arenas, and there are many of them.
  if (crowded_) inbox_.limit_arenas(pshm::Capacity::kLeastArena);
  balancer_.announce();
}

void Engine::set_spinning(bool spinning) {
  spins_ = spinning ? kSpins : 0;
  yield_mask_ = (spinning ? 128 : 1) * NABE_POLLS_PER_CALL - 1;
}

void Engine::set_polite(bool polite) { polite_ = polite; }

void Engine::tick() {
  for_each_thread([](const ThreadState& thread) {
    if (thread.outbox) thread.outbox->sweep();
  });
  request_audit();
}

template <Channel kChannel>
[[gnu::always_inline]] inline unsigned Engine::drain(pshm::Inbox::Queues queues) {
  queues &= pshm::Inbox::queues_of(kChannel);
  if (queues == 0) return 0;
  const am::HandlerScope scope(kChannel);
  this_thread.sent_at_delivery = this_thread.messages_sent;
  unsigned count = 0;
  do {
    count += inbox_.drain(
        std::countr_zero(queues),
        [](uint32_t sender) { pshm::Outbox::expect_to_answer(this_thread.routes, sender); },
        [](pshm::Message message) { am::handlers.deliver(message); });
  } while ((queues &= queues - 1) != 0);
  am::HandlerScope::account(kChannel, count);
  return count;
}

[[gnu::always_inline]] inline unsigned Engine::drain_mailbox(Scope scope) {
  const pshm::Inbox::Queues queues = inbox_.ready();
  const unsigned requests = scope == Scope::kEverything ? drain<Channel::kRequest>(queues) : 0;
  return requests + drain<Channel::kReply>(queues);
}

[[gnu::always_inline]] inline void Engine::note_useful_poll() const {
  this_thread.useful_polls += 1;
  ring();  // another thread may be waiting for what this one has just done
}

[[gnu::noinline]] bool Engine::poll_others(Scope scope) {
  bool moved = wanted(kNetwork) && source(kNetwork).poll(scope);
  if (wanted(kServices)) moved |= source(kServices).poll(scope);
  if (wanted(kDevices)) moved |= source(kDevices).poll(scope);
  if (wanted(kDeferred) && scope != Scope::kReplies) moved |= source(kDeferred).poll(scope);
  if (wanted(kAudit)) [[unlikely]] {
    wanted_ &= ~(1U << kAudit);
    for (Source* each : sources_) moved |= each && each->audit(scope);
    inbox_.forget_empty_rings();
  }
  return moved;
}

[[gnu::noinline]] void Engine::deliver(Scope scope) {
  bool moved = drain_mailbox(scope) != 0;
  if (wanted(kNetwork)) moved |= source(kNetwork).deliver_received(scope);
  if (moved) note_useful_poll();
}

[[gnu::always_inline]] inline unsigned Engine::poll_inline(Scope scope, bool waiting) {
  unsigned moved = drain_mailbox(scope);
  // A wait that has just found mail is likely to be over, and otherwise polls again at once.
  const bool hurried = waiting && moved != 0 && this_thread.useful_polls % 16 != 0;
  if (wanted_.load(std::memory_order_relaxed) != 0 && !hurried && poll_others(scope)) moved |= 1;
  if (collectives_wanted_.load(std::memory_order_relaxed) && scope != Scope::kReplies &&
      source(kCollectives).poll(scope)) {
    moved |= 1;
  }
  if (moved != 0) note_useful_poll();
  return moved;
}

unsigned Engine::poll(Scope scope) { return poll_inline(scope); }

void Engine::poll_between_sends() {
  poll();
  ThreadState& me = this_thread;
  const int64_t time = now();
  const uint64_t sent = me.messages_sent - std::exchange(me.sent_at_poll, me.messages_sent);
  const uint64_t elapsed = time - std::exchange(me.polled_time, time);
  const uint64_t period = wanted(kNetwork) ? kTimeBetweenNetworkPolls : kTimeBetweenPolls;
  me.poll_at =
      me.messages_sent + std::clamp<uint64_t>(sent * period / (elapsed + 1), 1, kMostSendsPerPoll);
}

void Engine::poll_fully() {
  if (poll_inline(Scope::kEverything) == 0 && ((this_thread.idle_polls += 1) & yield_mask_) == 0)
    give_way();
}

void Engine::pause(nabe_wait_t& wait, const Reason& reason) {
  // Right behind a stream's sender, a reader would take each line away before it is written.
  if (wait._lag != 0) [[unlikely]] {
    for (; wait._lag != 0; --wait._lag) relax();
  }
  if (const unsigned moved = poll_inline(reason.scope, true)) {
    wait._spins = wait._yields = 0;
    if (moved > 1 && moved < kLongBatch) wait._lag = kLag;
  } else if (++wait._spins > std::min<uint32_t>(spins_, kEagerSpins)) [[unlikely]] {
    rest(wait, reason);
  }
}

[[gnu::noinline]] void Engine::rest(nabe_wait_t& wait, const Reason& reason) {
  if (wait._spins <= spins_) return relax();
  if (wait._yields == 0 && wait._spins <= kCrowdedSpins && this_thread.joined_the_job &&
      collectives_wanted_ && source(kCollectives).waits_only_elsewhere(balancer_.announce())) {
    return relax();
  }
  wait._spins = kSpins;
  const int64_t time = now();
  if (wait._yields == 0) {
    wait._since = time;
    wait._ticket = 0;
    if (time < rivalled_until_) rivalled_waits_ += 1;
  }
  wait._yields = std::min(wait._yields + 1, kLeastYields);
  const int64_t waited = time - wait._since;
  const bool to_sleep =
      time < rivalled_until_ ||
      (wait._yields == kLeastYields && waited > (polite_ ? kPoliteYieldTime : yield_time_));
  tell_resting(to_sleep);
  if (to_sleep) return sleep(wait, reason, waited);
  yield(time);
}

void Engine::sleep(nabe_wait_t& wait, const Reason& reason, int64_t waited) {
  pshm::Doorbell& bell = inbox_.bell();
  const pshm::Doorbell::Ticket ticket{wait._ticket};
  if (!bell.armed(ticket)) {
    // The caller now tests its condition, and the next turn polls, before any sleep.
    wait._ticket = static_cast<uint32_t>(bell.arm());
    return;
  }
  this_thread.call = reason.call;
  this_thread.awaited = reason.awaited;
  this_thread.waiting_since = wait._since;
  this_thread.sleeps += 1;
  if (this_thread.joined_the_job) balancer_.announce_sleep();
  // A plain put rings no bell, so look again after a fraction of the time waited.
  bell.sleep(ticket, nanoseconds(std::clamp(waited / 4, kShortestSleep, longest_sleep_)));
  if (this_thread.joined_the_job) balancer_.announce();
}

void Engine::yield(int64_t start) {
  // A review reads every neighbour's door, so a large neighborhood has fewer.
  const uint32_t interval = spins_ != 0 ? 1 : kYieldsPerReview + inbox_.mailboxes().members();
  if (this_thread.joined_the_job && ++this_thread.yields >= interval) {
    this_thread.yields = 0;
    const bool alone = balancer_.review();
    // The doors say nothing of other neighborhoods on this host, or of polling threads.
    if (crowded_) set_spinning(alone && (sees_whole_host_ || yields_find_nobody()));
  }
  if (this_thread.joined_the_job) balancer_.make_way_if_asked();
  sched_yield();
  const int64_t length = now() - start;
  if (length <= longest_fair_yield_) return;
  const bool recurs = start - rivalled_until_ < longest_fair_yield_;
  // Waits for ranks that compute are long in any case, and soon after there may be many short ones.
  const bool gained = rivalled_waits_ * length > rival_memory_;
  rival_memory_ =
      recurs ? std::min((gained ? 2 * rival_memory_ : 0) + length, kLongestCrowdedSleep) : 0;
  rivalled_waits_ = 0;
  rivalled_until_ = start + length + rival_memory_;
}

void Engine::tell_resting(bool to_sleep) const {
  for (const Slot slot : {kNetwork, kServices, kDevices}) {
    if (wanted(slot)) source(slot).resting(to_sleep);
  }
}

void Engine::give_way() {
  if (spins_ == 0) tell_resting(false);
  yield(now());
}

}  // namespace nabe
