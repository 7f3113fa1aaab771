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

  // As !ready(), and then calls note(word, value) with the 64 bits that start at the stamp.
  template <class Note>
  bool note_if_empty(Note&& note) const {
    const uint32_t due = least.load(std::memory_order_acquire);  // pairs with move_to()
    const void* word = stamp.load(std::memory_order_relaxed);
    const uint64_t seen = load_pair(word);
    if (static_cast<int32_t>(static_cast<uint32_t>(seen) - due) >= 0) return false;
    note(word, seen);
    return true;
  }

  // Two neighbouring 32-bit words, aligned as one.
  static uint64_t load_pair(const void* first) {
    using Pair [[gnu::may_alias]] = uint64_t;
    return __atomic_load_n(static_cast<const Pair*>(first), __ATOMIC_ACQUIRE);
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
