#include "core/progress/engine.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

namespace nabe {
namespace {

using std::chrono::nanoseconds;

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

Engine::Engine(const pshm::Mailboxes& mailboxes, MailboxReader& reader)
    : reader_(reader), balancer_(mailboxes) {
  inbox_.open(mailboxes);
}

void Engine::set_crowding(unsigned threads, unsigned cpus) {
  policy_.set_crowding(threads, cpus);
  sees_whole_host_ = threads == inbox_.mailboxes().members();
  // Ranks that take turns on a CPU gain nothing from large arenas, and there are many of them.
  if (crowded()) inbox_.limit_arenas(pshm::Capacity::kLeastArena);
  balancer_.announce();
}

void Engine::tick() {
  for_each_thread([](const ThreadState& thread) {
    if (thread.outbox) thread.outbox->sweep();
  });
  request_audit();
}

[[gnu::always_inline]] inline unsigned Engine::drain_mailbox(Scope scope) {
  pshm::Inbox::Queues queues = inbox_.ready();
  if (scope != Scope::kEverything) queues &= pshm::Inbox::queues_of(pshm::Channel::kReply);
  return queues == 0 ? 0 : reader_.drain(inbox_, queues);
}

[[gnu::always_inline]] inline void Engine::note_useful_poll() const {
  this_thread.useful_polls += 1;
  ring();  // another thread may be waiting for what this one has just done
}

[[gnu::noinline]] bool Engine::poll_others(Scope scope) {
  bool moved = wanted(kNetwork) && source(kNetwork).poll(scope);
  if (wanted(kNeighbours)) moved |= source(kNeighbours).poll(scope);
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
  me.poll_at = me.messages_sent + WaitPolicy::sends_until_poll(sent, elapsed, wanted(kNetwork));
}

void Engine::poll_fully() {
  if (poll_inline(Scope::kEverything) != 0) return;
  // The inline path has either seen a watched word change, or counted its last poll.
  const uint64_t polls = nabe_thread._idle_polls + 1;
  std::atomic_ref(nabe_thread._idle_polls).store(polls, std::memory_order_relaxed);
  if (polls % NABE_POLLS_PER_CALL != 0 && !wanted(kNetwork)) watch_inline(inbox_, &wanted_);
  if (!policy_.yields_at(polls)) return;
  if (policy_.spins() == 0) tell_resting(false);
  yield(now());
}

void Engine::pause(Wait& wait, const Reason& reason) {
  if (wait.lag != 0) [[unlikely]] {
    for (; wait.lag != 0; --wait.lag) relax();
  }
  if (const unsigned moved = poll_inline(reason.scope, true)) {
    WaitPolicy::note_work(wait, moved);
  } else if (++wait.spins > policy_.eager_spins()) [[unlikely]] {
    rest(wait, reason);
  }
}

void Engine::wait_for(Handle handle, const Reason& reason) {
  if (handle.bits() == 0 || handle.outlived_root()) return;
  enter(reason.call);
  Event& event = handle.event(reason.call);
  const Parts parts = handle.parts();
  event.awaited = true;
  // Counts only fall now, so they can be waited for in turn.
  for (unsigned i = kParts; i-- != 0;) {
    if (parts >> i & 1) wait_until(reason, [&] { return idle(event.counters[i]); });
  }
  if (handle.part() == Part::kWhole) recycle(event);
}

[[gnu::noinline]] void Engine::rest(Wait& wait, const Reason& reason) {
  if (wait.spins <= policy_.spins()) return relax();
  if (wait.yields == 0 && wait.spins <= WaitPolicy::kCrowdedSpins && this_thread.joined_the_job &&
      collectives_wanted_ && source(kCollectives).waits_only_elsewhere(balancer_.announce())) {
    return relax();
  }
  const int64_t time = now();
  const bool to_sleep = policy_.sleeps(wait, time);
  tell_resting(to_sleep);
  to_sleep ? sleep(wait, reason, time) : yield(time);
}

void Engine::sleep(Wait& wait, const Reason& reason, int64_t time) {
  pshm::Doorbell& bell = inbox_.bell();
  const pshm::Doorbell::Ticket ticket{wait.ticket};
  if (!bell.armed(ticket)) {
    // The caller now tests its condition, and the next turn polls, before any sleep.
    wait.ticket = static_cast<uint32_t>(bell.arm());
    return;
  }
  this_thread.call = reason.call;
  this_thread.awaited = reason.awaited;
  this_thread.waiting_since = wait.since;
  this_thread.sleeps += 1;
  if (this_thread.joined_the_job) balancer_.announce_sleep();
  bell.sleep(ticket, nanoseconds(policy_.sleep_time(wait, time)));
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
  sched_yield();
  policy_.note_yield(start, now() - start);
}

void Engine::tell_resting(bool to_sleep) const {
  for (const Slot slot : {kNetwork, kNeighbours, kDevices}) {
    if (wanted(slot)) source(slot).resting(to_sleep);
  }
}

}  // namespace nabe
