// A lock that a thread need not wait for: one that finds it held leaves its work with the holder,
// who does that before letting go. Work is done in the order that it was left, and none is left
// undone while the lock is free.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace nabe::network {

class CombiningLock {
 public:
  struct Counts {
    uint64_t handovers;
    uint64_t waits;  // calls of lock() that found it held
  };

  // The acquire pairs with the release in unlock().
  bool try_lock() {
    uintptr_t state = kFree;
    return state_.load(std::memory_order_relaxed) == kFree &&
           state_.compare_exchange_strong(state, kHeld, std::memory_order_acquire);
  }

  // For rare calls, which need an answer.
  void lock() {
    if (try_lock()) return;
    ++waits_;
    while (!try_lock()) std::this_thread::sleep_for(std::chrono::microseconds(1));
  }

  void unlock() {
    for (uintptr_t state = kHeld;
         !state_.compare_exchange_strong(state, kFree, std::memory_order_release); state = kHeld) {
      do_left_work();
    }
  }

  // Has `work` called under the lock: now, if that is free.
  template <class Work>
  void run(Work&& work) {
    if (!try_lock()) return hand_over(std::forward<Work>(work));
    work();
    unlock();
  }

  // The same, for a caller that has just found the lock held.
  void hand_over(std::move_only_function<void()> work) {
    auto* node = new Node{std::move(work), kFree};
    uintptr_t state = state_.load(std::memory_order_relaxed);
    // The release pairs with the acquire in do_left_work(), and the acquire with unlock().
    do {
      node->next = state;
    } while (!state_.compare_exchange_weak(state, reinterpret_cast<uintptr_t>(node),
                                           std::memory_order_acq_rel));
    if (state == kFree) unlock();  // this thread has become the holder
  }

  Counts counts() const { return {handovers_.load(std::memory_order_relaxed), waits_}; }

 private:
  // Any other state is the address of the work that was left last.
  static constexpr uintptr_t kFree = 0, kHeld = 1;

  struct Node {
    std::move_only_function<void()> work;
    uintptr_t next;  // a state
  };

  [[gnu::noinline]] void do_left_work() {
    uintptr_t oldest = kHeld;
    for (uintptr_t left = state_.exchange(kHeld, std::memory_order_acquire); left > kHeld;)
      left = std::exchange(reinterpret_cast<Node*>(left)->next, std::exchange(oldest, left));
    while (oldest != kHeld) {
      const std::unique_ptr<Node> node(reinterpret_cast<Node*>(oldest));
      oldest = node->next;
      node->work();
      handovers_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  std::atomic<uintptr_t> state_ = kFree;
  std::atomic<uint64_t> handovers_ = 0;
  std::atomic<uint64_t> waits_ = 0;
};

}  // namespace nabe::network
