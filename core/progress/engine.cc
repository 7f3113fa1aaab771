#include "core/progress/engine.h"

#include <sched.h>

#include <algorithm>
#include <chrono>

#include "core/am/handlers.h"

namespace nabe {
namespace {

using pshm::Channel;
using std::chrono::nanoseconds;

constexpr uint32_t kEagerSpins =
    256;  // without a pause instruction, which would add to a round trip
constexpr uint32_t kSpins = 1024;
constexpr uint32_t kLeastYields = 8;
constexpr int64_t kYieldTime = 1'000'000;
constexpr int64_t kPoliteYieldTime = 20'000;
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

}  // namespace

void Engine::open(const pshm::Mailboxes& mailboxes) {
  inbox_.open(mailboxes);
  welcome_threads(&inbox_.mailboxes());
}

void Engine::set_crowding(unsigned ranks, unsigned cpus) {
  const bool crowded = ranks > cpus;
  eager_spins_ = crowded ? 0 : kEagerSpins;
  spins_ = crowded ? 0 : kSpins;
  yield_mask_ = crowded ? 3 : 4095;
  longest_sleep_ = std::min(kLongestSleep * ((ranks + cpus - 1) / cpus), kLongestCrowdedSleep);
}

void Engine::set_polite(bool polite) { polite_ = polite; }

void Engine::tick() {
  ++ticks_;
  wanted_[kAudit] = true;
}

[[gnu::always_inline]] inline unsigned Engine::drain(Channel channel) {
  const am::HandlerScope scope(channel);
  const unsigned count = inbox_.drain(
      channel, [](uint32_t sender) { this_thread.outbox->expect_to_answer(sender); },
      [](pshm::Message message) { am::handlers.deliver(message); });
  if (count != 0) am::HandlerScope::account(channel, count);
  return count;
}

bool Engine::work(Scope scope, bool mail) {
  bool moved = false;
  if (mail) {
    if (scope == Scope::kEverything) moved = drain(Channel::kRequest) != 0;
    moved |= drain(Channel::kReply) != 0;
  }
  if (anything_wanted()) {
    for (unsigned slot = 0; slot < (scope == Scope::kReplies ? kCollectives : kSlots); ++slot) {
      if (wanted_[slot].load(std::memory_order_relaxed)) moved |= sources_[slot]->poll(scope);
    }
    if (wanted_[kAudit].load(std::memory_order_relaxed)) [[unlikely]] {
      wanted_[kAudit] = false;
      for (Source* source : sources_) {
        if (source) source->audit();
      }
      sweep_if_due();
    }
  }
  if (moved) {
    this_thread.useful_polls += 1;
    ring();  // another thread may be waiting for what this one has just done
  }
  return moved;
}

void Engine::rest(nabe_wait_t& wait, const Reason& reason) {
  if (wait._idle <= spins_) return relax();
  if (wait._idle == spins_ + 1) {
    wait._since = 0;  // most waits end after a yield or two, and never need the clock
    wait._ticket = 0;
  } else if (wait._idle == spins_ + kLeastYields) {
    wait._since = now();
  } else if (wait._since != 0) {
    wait._idle = spins_ + kLeastYields + 1;
  }
  const int64_t waited = wait._since == 0 ? 0 : now() - wait._since;
  const bool to_sleep = waited > (polite_ ? kPoliteYieldTime : kYieldTime);
  if (wanted_[kNetwork]) sources_[kNetwork]->resting(to_sleep);
  if (!to_sleep) {
    sched_yield();
    return;
  }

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
  sweep_if_due();
  // A plain put rings no bell, so look again after a fraction of the time waited.
  bell.sleep(ticket, nanoseconds(std::clamp(waited / 4, kShortestSleep, longest_sleep_)));
}

void Engine::give_way() {
  sweep_if_due();
  if (spins_ == 0 && wanted_[kNetwork]) sources_[kNetwork]->resting(false);
  sched_yield();
}

void Engine::sweep_if_due() const {
  const uint32_t ticks = ticks_.load(std::memory_order_relaxed);
  if (std::exchange(this_thread.swept_tick, ticks) != ticks) this_thread.outbox->sweep();
}

}  // namespace nabe
