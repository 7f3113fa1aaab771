// A lock that handlers may take. Its holder may not communicate, which the library checks, so no
// handler can find its own thread holding one.
#pragma once

#include <pthread.h>

#include "core/base/fail.h"
#include "core/progress/thread.h"

namespace nabe::am {

// All zeros is unlocked.
class SafeLock {
 public:
  bool try_lock(const char* call) {
    if (owner_ == &this_thread) fail(call, "this thread already holds the lock");
    if (pthread_mutex_trylock(&mutex_) != 0) return false;
    own();
    return true;
  }

  void lock(const char* call) {
    if (try_lock(call)) return;
    pthread_mutex_lock(&mutex_);
    own();
  }

  void unlock(const char* call) {
    if (owner_ != &this_thread) fail(call, "this thread does not hold the lock");
    owner_ = nullptr;
    this_thread.restrictions -= ThreadState::kOneLock;
    pthread_mutex_unlock(&mutex_);
  }

  bool held() const { return owner_ != nullptr; }

 private:
  void own() {
    owner_ = &this_thread;
    this_thread.restrictions += ThreadState::kOneLock;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  Observed<const ThreadState*> owner_;
};

}  // namespace nabe::am
