// What the library keeps for each thread that calls it. A thread registers on its first call and
// leaves when it ends; there is no limit on their number.
#pragma once

#include <nabe/abi_poll.h>

#include <functional>

#include "core/base/limits.h"
#include "core/base/observed.h"
#include "pshm/inbox.h"
#include "pshm/outbox.h"

namespace nabe {

struct ThreadState {
  // Reasons why the thread may not communicate or wait now.
  enum Restriction : uint64_t {
    kUnregistered = 1,
    kInRequest = 2,
    kInReply = 4,
    kPrepared = 8,
    kForked = 16,    // it is in a rank's child
    kEnded = 32,     // it has closed the network, at the very end of the process
    kOneLock = 256,  // the upper bits count handler-safe locks
  };

  uint64_t restrictions = kUnregistered;
  pshm::Outbox::Route* routes = nullptr;
  pshm::Outbox* outbox = nullptr;
  uint64_t sent_at_delivery = 0;

  // The count of messages sent at which a request next polls, and the previous such poll.
  uint64_t poll_at = 0;
  uint64_t sent_at_poll = 0;
  int64_t polled_time = 0;

  uint32_t yields = 0;
  int64_t rested_at = 0;      // the end of its latest yield or sleep
  int64_t began_resting = 0;  // in its latest wait
  uint32_t short_waits = 0;   // in a row
  int64_t spins_until = 0;
  int64_t displacements = 0;  // from its CPU, when it last looked
  bool missed_a_look = false;
  bool joined_the_job = false;
  nabe_thread_t* shown = nullptr;  // what its inline calls use

  Observed<uint64_t> messages_sent, bytes_sent, messages_handled, bytes_handled;
  Observed<uint64_t> stalls;        // sends that found no room
  Observed<uint64_t> useful_polls;  // and polls that did some work
  Observed<uint64_t> long_rests;    // sleeps, and yields in a wait that has lasted

  // Of the latest of those.
  Observed<const char*> call;
  Observed<Rank> awaited = kNoRank;
  Observed<int64_t> waiting_since;

  Observed<bool> belongs_to_library;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread;

// Registers the thread, or fails `call` with the rule that it breaks.
void admit_thread(const char* call);

// The first thing that a call does if it may send a request, poll or wait.
inline void enter(const char* call) {
  if (this_thread.restrictions != 0) [[unlikely]]
    admit_thread(call);
}

// Marks the thread as running one channel's handlers.
class HandlerScope {
 public:
  explicit HandlerScope(pshm::Channel channel) : before_(this_thread.restrictions) {
    this_thread.restrictions = inside(channel);
  }
  HandlerScope(const HandlerScope&) = delete;
  ~HandlerScope() { this_thread.restrictions = before_; }

  // After a batch of `count` handlers.
  static void account(pshm::Channel channel, unsigned count) {
    if (this_thread.restrictions != inside(channel)) [[unlikely]]
      fail_unfinished();
    this_thread.messages_handled += count;
  }

 private:
  static constexpr uint64_t inside(pshm::Channel channel) {
    return channel == pshm::Channel::kRequest ? ThreadState::kInRequest : ThreadState::kInReply;
  }
  [[noreturn]] static void fail_unfinished();

  uint64_t before_;
};

// Lets this thread's polls return inline until it is restricted, `wanted` is no longer zero, or the
// inbox has work. The thread has entered.
void watch_inline(const pshm::Inbox& inbox, const void* wanted);

// Threads outlive jobs, so the process keeps their list. These open the library to them, close it
// again, and let each register anew in the next job.
void welcome_threads(const pshm::Mailboxes& mailboxes);
void turn_threads_away();
void forget_threads();

// Runs `cleanup` when the calling thread ends, unless the process ends first.
void at_thread_exit(void (*cleanup)());

// Visits the live threads, and one state that holds the counts of those that have ended.
void for_each_thread(const std::function<void(const ThreadState&)>& visit);

}  // namespace nabe
