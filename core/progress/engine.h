// The progress engine: everything that is polled, and the one policy for waiting.
// A thread that is blocked in a reply polls only replies, whose handlers never send, so requests
// and replies cannot deadlock, in shared memory and the network together.
#pragma once

#include <nabe/abi.h>

#include <atomic>
#include <functional>

#include "core/progress/thread.h"
#include "pshm/inbox.h"

namespace nabe {

// How much of the work a poll may do.
enum class Scope : uint8_t { kReplies, kAllButRequests, kEverything };

// What a thread waits in, for `nabe status` and for messages.
struct Reason {
  const char* call;
  Rank awaited = kNoRank;
  Scope scope = Scope::kEverything;
};

// Something to poll besides the mailbox. Any thread may call it.
class Source {
 public:
  // Returns whether anything moved.
  virtual bool poll(Scope scope) = 0;
  // The thread has stopped spinning, and now yields or is about to sleep.
  virtual void resting(bool /*to_sleep*/) {}
  // A few times a second, from a thread that polls.
  virtual void audit() {}

 protected:
  ~Source() = default;
};

class Engine {
 public:
  enum Slot : uint32_t { kNetwork, kCollectives, kDeferred, kSlots };

  void open(const pshm::Mailboxes& mailboxes);
  // How many ranks on this host share how many CPUs.
  void set_crowding(unsigned ranks, unsigned cpus);
  // Whether the program has asked for its CPU to be given up early.
  void set_polite(bool polite);

  void attach(Slot slot, Source& source) { sources_[slot] = &source; }
  // A source is polled only while it is wanted. Calls for one slot must not overlap.
  void want(Slot slot, bool wanted) { wanted_[slot].store(wanted, std::memory_order_relaxed); }
  // Asks for an audit, and for idle lanes to be given back.
  void tick();

  const pshm::Inbox& inbox() const { return inbox_; }
  // Wakes this process's sleepers.
  void ring() const { inbox_.bell().ring(); }

  // The caller has entered. Returns whether anything moved.
  bool poll(Scope scope = Scope::kEverything) {
    this_thread.sent_at_poll = this_thread.messages_sent;
    const bool mail = inbox_.ready();
    if (!mail && !anything_wanted()) [[likely]]
      return false;
    return work(scope, mail);
  }

  // A program's own poll. One that finds nothing for long is a wait, and lets others run.
  void poll_for_program() {
    if (!poll() && ((this_thread.idle_polls += 1) & yield_mask_) == 0) [[unlikely]]
      give_way();
  }

  // One turn of the wait loop: poll, then spin, yield or sleep. The caller tests its condition
  // between turns.
  void pause(nabe_wait_t& wait, const Reason& reason) {
    if (poll(reason.scope)) {
      wait._idle = 0;
    } else if (++wait._idle > eager_spins_) [[unlikely]] {
      rest(wait, reason);
    }
  }

  template <class Done>
  void wait_until(const Reason& reason, Done&& done) {
    for (nabe_wait_t wait = {}; !done();) pause(wait, reason);
  }

 private:
  static constexpr unsigned kAudit = kSlots;

  bool anything_wanted() const {
    bool any = false;
    for (const auto& flag : wanted_) any |= flag.load(std::memory_order_relaxed);
    return any;
  }
  bool work(Scope scope, bool mail);
  unsigned drain(pshm::Channel channel);
  void rest(nabe_wait_t& wait, const Reason& reason);
  void give_way();
  void sweep_if_due() const;

  pshm::Inbox inbox_;
  std::array<std::atomic<bool>, kSlots + 1> wanted_ = {};
  std::array<Source*, kSlots> sources_ = {};
  std::atomic<uint32_t> ticks_ = 0;
  uint32_t eager_spins_ = 0;
  uint32_t spins_ = 0;
  uint64_t yield_mask_ = 0;
  int64_t longest_sleep_ = 0;
  std::atomic<bool> polite_ = false;
};

inline constinit Engine engine;

// Calls `attempt` from later polls until it returns true. It must not wait.
void defer(std::function<bool()> attempt);

}  // namespace nabe
