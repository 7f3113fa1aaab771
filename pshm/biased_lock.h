// A try-lock between the threads of one process, which costs no locked instruction until a second
// thread arrives. At most one thread is ever inside, also while that second thread arrives.
#pragma once

#include <atomic>

namespace nabe::pshm {

// Acts as a full fence in each of this process's threads, once one has been admitted to the biased
// locks.
void fence_other_threads();

class BiasedLock {
 public:
  // Each thread calls this once, before it tries any lock.
  static void admit_thread();

  bool try_lock() {
    if (!crowd_.load(std::memory_order_relaxed)) [[likely]] {
      solo_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with admit_thread()
      if (!crowd_.load(std::memory_order_relaxed)) [[likely]]
        return true;
      solo_.store(false, std::memory_order_relaxed);
    }
    // Each acquire pairs with the release of the same flag in unlock().
    return !solo_.load(std::memory_order_acquire) && !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() {
    while (!try_lock()) [[unlikely]]
      yield();
  }

  // While either flag is ours nobody holds the other, and `held_` must fall first.
  void unlock() {
    held_.store(false, std::memory_order_release);
    solo_.store(false, std::memory_order_release);
  }

 private:
  static void yield();

  static inline std::atomic<bool> crowd_{false};
  std::atomic<bool> solo_{false};
  std::atomic<bool> held_{false};
};

}  // namespace nabe::pshm
