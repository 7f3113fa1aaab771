#include "core/progress/engine.h"

#include <utility>

namespace nabe {

Engine::Engine(const pshm::Mailboxes& mailboxes, MailboxReader& reader)
    : reader_(reader), balancer_(mailboxes) {
  inbox_.open(mailboxes);
}

void Engine::set_crowding(unsigned threads, unsigned own, unsigned cpus) {
  policy_.set_crowding(threads, own, cpus);
  cpus_ = cpus;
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

[[gnu::always_inline]] inline void Engine::note_useful_poll() {
  this_thread.useful_polls += 1;
  work_ += 1;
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
  if (polls % NABE_POLLS_PER_CALL != 0 && !wanted(kNetwork) &&
      !collectives_wanted_.load(std::memory_order_relaxed)) {
    watch_inline(inbox_, &wanted_);
  }
  if (!policy_.yields_at(polls)) return;
  if (policy_.spins() == 0) tell_resting(false);
  yield(now());
}

void Engine::pause(Wait& wait, const Reason& reason) {
  if (wait.lag != 0) [[unlikely]] {
    if (!hold_back(wait, reason)) return;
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

}  // namespace nabe
