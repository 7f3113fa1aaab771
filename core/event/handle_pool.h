// Keeps destroyed objects readable, so that a stale handle gets a message instead of a crash.
// Their memory is reused oldest first, and only once there are many.
#pragma once

#include <deque>
#include <mutex>

namespace nabe {

template <class T>
class HandlePool {
 public:
  // An object as it was buried, or a new one.
  static T& take() {
    constexpr size_t kResting = 64;
    HandlePool& yard = instance();
    const std::lock_guard lock(yard.mutex_);
    if (yard.buried_.size() <= kResting) return *new T();
    T& oldest = *yard.buried_.front();
    yard.buried_.pop_front();
    return oldest;
  }

  static void give_back(T& object) {
    HandlePool& yard = instance();
    const std::lock_guard lock(yard.mutex_);
    yard.buried_.push_back(&object);
  }

 private:
  static HandlePool& instance() {
    static auto* yard = new HandlePool;
    return *yard;
  }

  std::mutex mutex_;
  std::deque<T*> buried_;  // leak checkers cannot follow pointers through oneTBB's queues
};

}  // namespace nabe
