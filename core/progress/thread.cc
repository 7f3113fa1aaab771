#include "core/progress/thread.h"

#include <nabe/abi_poll.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "core/base/fail.h"
#include "pshm/biased_lock.h"

constexpr uint64_t kZero = 0;
constexpr nabe_watch_t kNeverQuiet = {&kZero, 1};
NABE_THREAD_LOCAL nabe_thread_t nabe_thread = {{kNeverQuiet}, {}, {}, {}};

namespace nabe {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<ThreadState*> threads;
  ThreadState ended;
};

Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

const pshm::Mailboxes* mailboxes = nullptr;
std::atomic<bool> is_open = false;

constexpr int kInline = std::extent_v<decltype(nabe_thread._watches)>;
using Watches = std::array<nabe_watch_t, 3 + pshm::Inbox::kMostWatched>;
[[gnu::tls_model("initial-exec")]] constinit thread_local Watches* watches = nullptr;

void retire_thread() {
  ThreadState& me = this_thread;
  const std::lock_guard lock(registry().mutex);
  me.restrictions |= ThreadState::kUnregistered;
  delete std::exchange(me.outbox, nullptr);
  nabe_thread._watches[0] = kNeverQuiet;
  delete std::exchange(watches, nullptr);
  std::erase(registry().threads, &me);
  for (const auto count :
       {&ThreadState::messages_sent, &ThreadState::bytes_sent, &ThreadState::messages_handled,
        &ThreadState::bytes_handled, &ThreadState::stalls, &ThreadState::useful_polls}) {
    registry().ended.*count += me.*count;
    me.*count = 0;
  }
}

}  // namespace

void admit_thread(const char* call) {
  ThreadState& me = this_thread;
  if (me.restrictions & ThreadState::kForked)
    fail(call, "not allowed in a forked child, which is no rank");
  if (me.restrictions & ThreadState::kEnded) fail(call, "the rank has already left the job");
  if (me.restrictions & ThreadState::kInReply) fail(call, "not allowed in a reply handler");
  if (me.restrictions & ThreadState::kInRequest) {
    fail(call, "not allowed in a handler, which may only send one reply");
  }
  if (me.restrictions & ThreadState::kPrepared) {
    fail(call, "not allowed between a Prepare and its Commit or Cancel");
  }
  if (me.restrictions >= ThreadState::kOneLock) {
    fail(call, "not allowed while holding a handler-safe lock");
  }
  if (!is_open) {
    fail(call, mailboxes ? "the job has been finalised" : "called before gex_Client_Init");
  }
  thread_local bool is_new = true;
  if (std::exchange(is_new, false)) pshm::BiasedLock::admit_thread();
  if (!watches) watches = new Watches;
  nabe_thread._watches[0] = kNeverQuiet;
  me.shown = &nabe_thread;
  me.outbox = new pshm::Outbox(*mailboxes);
  me.routes = &me.outbox->route(0, pshm::Channel::kRequest);
  me.restrictions = 0;
  at_thread_exit(retire_thread);
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(&me);
}

void HandlerScope::fail_unfinished() {
  fail(nullptr, this_thread.restrictions & ThreadState::kPrepared
                    ? "a handler returned between a Prepare and its Commit or Cancel"
                    : "a handler returned while holding a handler-safe lock");
}

// The restrictions come first, since leaving the job changes them.
void watch_inline(const pshm::Inbox& inbox, const void* wanted) {
  nabe_watch_t* end = watches->data();
  const auto note = [&](const void* word, uint64_t value) {
    *end++ = {static_cast<const nabe_word_t*>(word), value};
  };
  note(&this_thread.restrictions, 0);
  note(wanted, 0);
  if (!inbox.watch(note)) watches->front() = kNeverQuiet;
  *end = {};
  std::copy_n(watches->begin(), kInline, nabe_thread._watches);
  nabe_thread._more = end - watches->data() > kInline ? &(*watches)[kInline] : nullptr;
}

void welcome_threads(const pshm::Mailboxes& opened) {
  mailboxes = &opened;
  is_open = true;
  // The child would take the rank's messages, and write over those that the rank sends.
  [[maybe_unused]] static const int hooked = pthread_atfork(nullptr, nullptr, [] {
    if (!mailboxes) return;
    is_open = false;
    this_thread.restrictions |= ThreadState::kForked;
  });
}

void forget_threads() {
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(&registry().ended);
  for (ThreadState* thread : std::exchange(registry().threads, {})) {
    delete thread->outbox;
    std::construct_at(thread);
  }
  mailboxes = nullptr;
}

void turn_threads_away() {
  is_open = false;
  this_thread.restrictions |= ThreadState::kUnregistered;
}

// A thread_local destructor would also run in exit(), ahead of handlers that still communicate.
void at_thread_exit(void (*cleanup)()) {
  using Cleanups = std::vector<void (*)()>;
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void* list) {
      const std::unique_ptr<Cleanups> cleanups(static_cast<Cleanups*>(list));
      for (const auto run : *cleanups) run();
    });
    return created;
  }();
  if (!pthread_getspecific(key)) pthread_setspecific(key, new Cleanups);
  auto& cleanups = *static_cast<Cleanups*>(pthread_getspecific(key));
  if (!std::ranges::contains(cleanups, cleanup)) cleanups.push_back(cleanup);
}

void for_each_thread(const std::function<void(const ThreadState&)>& visit) {
  const std::lock_guard lock(registry().mutex);
  visit(registry().ended);
  for (const ThreadState* thread : registry().threads) visit(*thread);
}

}  // namespace nabe
