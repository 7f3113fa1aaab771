// The progress engine: it polls the mailbox and every other source of work, and runs every wait.
// A thread that is blocked in a reply polls only replies, whose handlers never send, so requests
// and replies cannot deadlock, in shared memory and the network together.
#pragma once

#include <nabe/abi_poll.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/progress/cpu_balancer.h"
#include "core/progress/event.h"
#include "core/progress/thread.h"
#include "core/progress/wait_policy.h"
#include "pshm/inbox.h"

namespace nabe {

// How much of the work a poll may do.
enum class Scope { kReplies, kAllButRequests, kEverything };

// What a thread waits in, for `nabe status` and for messages.
struct Reason {
  const char* call;
  Rank awaited = kNoRank;
  Scope scope = Scope::kEverything;
  bool announced = true;  // whatever ends it rings this process's bell, which a plain put does not
};

// Something to poll besides the mailbox. Any thread may call it.
class Source {
 public:
  // Returns whether anything moved.
  virtual bool poll(Scope /*scope*/) { return false; }
  // Only runs the handlers of messages that it has already received.
  virtual bool deliver_received(Scope /*scope*/) { return false; }
  // The thread has had nothing to do for a while, and may be about to sleep.
  virtual void resting(bool /*to_sleep*/) {}
  // Whether it waits for ranks on other CPUs alone, so that yielding this one would not help.
  virtual bool waits_only_elsewhere(int /*cpu*/) { return false; }
  // A few times a second, from a thread that polls. Returns whether anything moved.
  virtual bool audit(Scope /*scope*/) { return false; }

 protected:
  ~Source() = default;
};

// Runs the handlers of the mailbox's messages.
class MailboxReader {
 public:
  // Takes a batch from each of the queues, and returns how many messages that was.
  virtual unsigned drain(pshm::Inbox& inbox, pshm::Inbox::Queues queues) = 0;

 protected:
  ~MailboxReader() = default;
};

class Engine {
 public:
  enum Slot : uint32_t {
    kNetwork,
    kNeighbours,
    kDevices,
    kDeferred,
    kOperations,
    kCollectives,
    kSlots
  };

  Engine(const pshm::Mailboxes& mailboxes, MailboxReader& reader);
  // As in WaitPolicy.
  void set_crowding(unsigned threads, unsigned own, unsigned cpus);
  WaitPolicy& policy() { return policy_; }

  void attach(Slot slot, Source& source) { sources_[slot] = &source; }
  // A source is polled only while it is wanted. Calls for one slot must not overlap.
  void want(Slot slot, bool wanted) {
    if (slot == kCollectives) {  // too often for a locked instruction
      collectives_wanted_.store(wanted, std::memory_order_relaxed);
    } else if (wanted) {
      wanted_ |= 1U << slot;
    } else {
      wanted_ &= ~(1U << slot);
    }
  }
  // Gives back every thread's idle lanes, and asks for an audit.
  void tick();
  void request_audit() { wanted_ |= 1U << kAudit; }

  const pshm::Inbox& inbox() const { return inbox_; }
  // The same on every rank of a host.
  bool crowded() const { return policy_.crowded(); }
  // Whether the program sleeps here, on a CPU that no other rank needs.
  bool has_cpu_to_spare() const { return !crowded() && inbox_.bell().has_sleepers(); }
  // Wakes this process's sleepers.
  void ring() const { inbox_.bell().ring(); }

  // From a poll that could not look everywhere: this thread then yields, instead of sleeping.
  static void stay_awake() { this_thread.missed_a_look = true; }

  // The caller has entered. Returns how many messages it handled, or one if anything else moved.
  unsigned poll(Scope scope = Scope::kEverything);

  // Runs the handlers of the messages that have arrived. Every collective ends with this, so what a
  // neighbour sent before its own part in it has then been handled.
  void deliver_received(Scope scope) {
    if (inbox_.has_mail() || wanted(kNetwork)) deliver(scope);
  }

  // Polls for a thread that is sending, and sets when it next will: sooner if it sends slowly.
  void poll_between_sends();

  // A program's own poll. One that finds nothing for long is a wait, and lets others run.
  void poll_for_program() {
    if (!nabe_try_idle_poll()) poll_fully();
  }
  void poll_fully();

  // One turn of the wait loop: poll, then spin, yield or sleep. The caller tests its condition
  // between turns.
  void pause(Wait& wait, const Reason& reason);

  template <class Done>
  void wait_until(const Reason& reason, Done&& done) {
    for (Wait wait = {}; !done();) pause(wait, reason);
  }
  // For an event or one part of it. A whole event is then recycled.
  void wait_for(Handle handle, const Reason& reason);
  // Tries `attempt` until it finds room; or just once, and returns false, if it is immediate.
  template <class Attempt>
  bool with_room(const Reason& reason, bool immediate, Attempt&& attempt) {
    if (attempt()) [[likely]]
      return true;
    this_thread.stalls += 1;
    if (immediate) return false;
    wait_until(reason, attempt);
    return true;
  }

 private:
  static constexpr unsigned kAudit = kSlots;

  // The acquire pairs with want(), so that a source that is wanted is seen to be attached.
  bool wanted(unsigned slot) const { return wanted_.load(std::memory_order_acquire) >> slot & 1; }
  static int64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  pshm::Door& door() const { return inbox_.mailboxes().door(inbox_.mailboxes().me()); }
  Source& source(Slot slot) const { return *sources_[slot]; }
  unsigned drain_mailbox(Scope scope);
  void deliver(Scope scope);
  void note_useful_poll();
  unsigned poll_inline(Scope scope, bool waiting = false);
  bool poll_others(Scope scope);
  // waiting.cc
  bool hold_back(Wait& wait, const Reason& reason);  // returns whether to poll then
  void rest(Wait& wait, const Reason& reason);
  void begin_resting(int64_t time);
  Company company() const;
  Rest choose_rest(Wait& wait, int64_t time);
  Shortage shortage(int64_t time) const;
  void sleep(Wait& wait, const Reason& reason, int64_t time);
  void stand_aside(Wait& wait, const Reason& reason, int64_t time);
  template <class Sleep>
  void while_asleep(const Wait& wait, const Reason& reason, Sleep&& sleep);
  void yield(int64_t start);
  void tell_resting(bool to_sleep) const;

  pshm::Inbox inbox_;
  // Inline polls watch these two as one word.
  alignas(uint64_t) std::atomic<uint32_t> wanted_ = 0;
  std::atomic<uint32_t> collectives_wanted_ = 0;
  MailboxReader& reader_;
  WaitPolicy policy_;
  std::array<std::atomic<Source*>, kSlots> sources_ = {};
  bool sees_whole_host_ = false;
  unsigned cpus_ = 1;  // that the job may use on this host
  unsigned online_cpus_ = std::thread::hardware_concurrency();
  CpuBalancer balancer_;
  alignas(pshm::kLine) Observed<uint32_t> work_;  // as in Company
  std::atomic<uint32_t> sleeping_ = 0;            // threads
};

}  // namespace nabe
