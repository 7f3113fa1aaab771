// Where a queue's next message will show. Its reader moves it, and any thread may look.
// A look that meets a move may see a message that is gone, but never misses one.
#pragma once

#include <atomic>
#include <cstdint>

namespace nabe::pshm {

struct Watch {
  bool ready() const {
    const uint32_t due = least.load(std::memory_order_acquire);  // pairs with move_to()
    const uint32_t seen = __atomic_load_n(stamp.load(std::memory_order_relaxed), __ATOMIC_RELAXED);
    return static_cast<int32_t>(seen - due) >= 0;
  }

  // Of a 64-bit word it watches the low half, which comes first on both supported processors.
  template <class Word>
  void move_to(const std::atomic<Word>& word, Word due) {
    stamp.store(reinterpret_cast<const uint32_t*>(&word), std::memory_order_relaxed);
    least.store(static_cast<uint32_t>(due), std::memory_order_release);
  }

  std::atomic<const uint32_t*> stamp{nullptr};
  std::atomic<uint32_t> least{0};  // what the stamp reaches once the message is published
};

}  // namespace nabe::pshm
