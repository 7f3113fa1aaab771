// Tells other processes that one has ended, however it ended and with no descriptor.
// It is a robust mutex that a thread holds for life; the kernel marks it when that thread dies.
#pragma once

#include <atomic>
#include <cerrno>

#include "pshm/robust_mutex.h"

namespace nabe::pshm {

// All zeros is a presence that nobody has claimed.
class Presence {
 public:
  void claim() {
    initialize_robust(mutex_);
    pthread_mutex_lock(&mutex_);
    state_.store(kHeld, std::memory_order_release);
  }

  // Ends the claim in good order, from the thread that made it.
  void withdraw() {
    state_.store(kUnclaimed);
    pthread_mutex_unlock(&mutex_);
  }

  // Whether the thread that claimed it has died.
  bool lost() {
    // Pairs with the release in claim().
    if (state_.load(std::memory_order_acquire) == kHeld) {
      const int result = pthread_mutex_trylock(&mutex_);
      if (result == EOWNERDEAD) state_.store(kLost);
      if (result == EOWNERDEAD || result == 0) pthread_mutex_unlock(&mutex_);
    }
    return state_.load() == kLost;
  }

 private:
  enum State : int { kUnclaimed, kHeld, kLost };

  pthread_mutex_t mutex_;
  std::atomic<State> state_;
};

}  // namespace nabe::pshm
