// Keeps destroyed objects readable, so that a stale handle gets a message instead of a crash.
// Their memory is reused oldest first, and only once there are many.
#pragma once

#include <deque>
#include <mutex>

namespace nabe {

template <class T>
class HandlePool {
 public:
  // An object as it was given back, or a new one.
  static T& take() {
    constexpr size_t kResting = 64;
    HandlePool& pool = instance();
    const std::lock_guard lock(pool.mutex_);
    if (pool.unused_.size() <= kResting) return *new T();
    T& oldest = *pool.unused_.front();
    pool.unused_.pop_front();
    return oldest;
  }

  static void give_back(T& object) {
    HandlePool& pool = instance();
    const std::lock_guard lock(pool.mutex_);
    pool.unused_.push_back(&object);
  }

 private:
  static HandlePool& instance() {
    static auto* pool = new HandlePool;
    return *pool;
  }

  std::mutex mutex_;
  std::deque<T*> unused_;  // leak checkers cannot follow pointers through oneTBB's queues
};

}  // namespace nabe
