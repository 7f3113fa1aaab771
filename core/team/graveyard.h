// Keeps destroyed objects readable, so that a stale handle gets a message instead of a crash.
// Their memory is reused oldest first, and only once there are many.
#pragma once

#include <oneapi/tbb/concurrent_queue.h>

namespace nabe {

template <class T>
class Graveyard {
 public:
  // An object as it was buried, or a new one.
  T& revive() {
    constexpr size_t kResting = 64;
    T* object = nullptr;
    return buried_.unsafe_size() > kResting && buried_.try_pop(object) ? *object : *new T();
  }
  void bury(T& object) { buried_.push(&object); }

 private:
  tbb::concurrent_queue<T*> buried_;
};

}  // namespace nabe
