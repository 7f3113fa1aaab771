// A lock that a thread need not wait for: one that finds it held leaves its work with the holder,
// who does that before letting go. Work is done in the order that it was left, and none is left
// undone while the lock is free.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <thread>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/observed.h"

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
  template <class Work>
  void hand_over(Work&& work) {
    hand_over({}, [taken = std::forward<Work>(work)](Bytes) mutable { taken(); });
  }
  // Has work(bytes) called with a copy of the parts, joined. Both take one allocation.
  template <class Work>
  void hand_over(std::initializer_list<Bytes> parts, Work work) {
    size_t size = 0;
    for (const Bytes part : parts) size += part.size();
    auto* node =
        new (::operator new(sizeof(NodeFor<Work>) + size)) NodeFor<Work>(std::move(work), size);
    std::byte* out = node->bytes();
    for (const Bytes part : parts) out = store(out, part);
    push(node);
  }

  Counts counts() const { return {handovers_, waits_}; }

 private:
  // Any other state is the address of the work that was left last.
  static constexpr uintptr_t kFree = 0, kHeld = 1;

  struct Node {
    void (*run_and_free)(Node*);
    uintptr_t next = kFree;  // a state
  };
  template <class Work>
  struct NodeFor : Node {
    NodeFor(Work&& given, size_t bytes) : Node{&finish}, work(std::move(given)), size(bytes) {}
    std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }
    static void finish(Node* node) {
      auto* self = static_cast<NodeFor*>(node);
      self->work(Bytes(self->bytes(), self->size));
      std::destroy_at(self);
      ::operator delete(self);
    }

    Work work;
    size_t size;
  };

  void push(Node* node) {
    uintptr_t state = state_.load(std::memory_order_relaxed);
    // The release pairs with the acquire in do_left_work(), and the acquire with unlock().
    do {
      node->next = state;
    } while (!state_.compare_exchange_weak(state, reinterpret_cast<uintptr_t>(node),
                                           std::memory_order_acq_rel));
    if (state == kFree) unlock();  // this thread has become the holder
  }

  [[gnu::noinline]] void do_left_work() {
    uintptr_t oldest = kHeld;
    for (uintptr_t left = state_.exchange(kHeld, std::memory_order_acquire); left > kHeld;)
      left = std::exchange(reinterpret_cast<Node*>(left)->next, std::exchange(oldest, left));
    while (oldest != kHeld) {
      auto* node = reinterpret_cast<Node*>(oldest);
      oldest = node->next;
      node->run_and_free(node);
      handovers_ += 1;
    }
  }

  std::atomic<uintptr_t> state_ = kFree;
  Observed<uint64_t> handovers_;
  std::atomic<uint64_t> waits_ = 0;
};

}  // namespace nabe::network
