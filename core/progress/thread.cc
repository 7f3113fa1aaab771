#include "core/progress/thread.h"

#include <nabe/abi_poll.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "pshm/biased_lock.h"

constexpr uint32_t kUnregistered = nabe::ThreadState::kUnregistered;
NABE_THREAD_LOCAL nabe_lookout_t nabe_lookout = {&kUnregistered, {}, {}, {}, {}};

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

Premises premises = {};
std::atomic<bool> is_open = false;

void retire_thread() {
  ThreadState& me = this_thread;
  const std::lock_guard lock(registry().mutex);
  me.restrictions |= ThreadState::kUnregistered;
  delete std::exchange(me.outbox, nullptr);
  std::erase(registry().threads, &me);
  for (const auto count :
       {&ThreadState::messages_sent, &ThreadState::bytes_sent, &ThreadState::messages_handled,
        &ThreadState::bytes_handled, &ThreadState::stalls, &ThreadState::useful_polls}) {
    registry().ended.*count += me.*count;
    me.*count = 0;
  }
}

// Each registers again on its first call in the next job.
void forget_threads() {
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(&registry().ended);
  for (ThreadState* thread : std::exchange(registry().threads, {})) {
    delete thread->outbox;
    std::construct_at(thread);
  }
  premises = {};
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
    fail(call, premises.inbox ? "the job has been finalised" : "called before gex_Client_Init");
  }
  thread_local bool is_new = true;
  if (std::exchange(is_new, false)) pshm::BiasedLock::admit_thread();
  static_assert(sizeof(nabe_watch_t) == pshm::kLine &&
                offsetof(nabe_watch_t, _least) == offsetof(pshm::Watch, least));
  nabe_lookout = {&me.restrictions, premises.wanted, premises.inbox->door_words(),
                  reinterpret_cast<const nabe_watch_t*>(premises.inbox->watches()),
                  reinterpret_cast<uint64_t*>(&me.idle_polls)};
  me.outbox = new pshm::Outbox(premises.inbox->mailboxes());
  me.routes = &me.outbox->route(0, pshm::Channel::kRequest);
  me.restrictions = 0;
  at_thread_exit(retire_thread);
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(&me);
}

void welcome_threads(const Premises& opened) {
  premises = opened;
  is_open = true;
  when_job_is_left(forget_threads);
  // The child would take the rank's messages, and write over those that the rank sends.
  [[maybe_unused]] static const int hooked = pthread_atfork(nullptr, nullptr, [] {
    if (!premises.inbox) return;
    is_open = false;
    this_thread.restrictions |= ThreadState::kForked;
  });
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
  if (std::ranges::count(cleanups, cleanup) == 0) cleanups.push_back(cleanup);
}

void for_each_thread(const std::function<void(const ThreadState&)>& visit) {
  const std::lock_guard lock(registry().mutex);
  visit(registry().ended);
  for (const ThreadState* thread : registry().threads) visit(*thread);
}

}  // namespace nabe
