// For tests: zeroed shared memory, and bodies whose every byte follows from their tag.
#pragma once

#include <cstdint>
#include <span>

#include "pshm/message.h"
#include "pshm/region.h"

namespace nabe::pshm {

inline Mapping zeroed(size_t size) { return {create_file("test", size), 0, size}; }

inline std::byte pattern(uint64_t tag, size_t i) { return std::byte((tag ^ tag >> 32) * 31 + i); }

inline void fill(std::byte* body, uint64_t tag, size_t size) {
  for (size_t i = 0; i < size; ++i) body[i] = pattern(tag, i);
}

inline bool intact(const Message& message) {
  for (size_t i = 0; i < message.body.size(); ++i) {
    if (message.body[i] != pattern(message.tag, i)) return false;
  }
  return reinterpret_cast<uintptr_t>(message.body.data()) % 16 == 0;
}

}  // namespace nabe::pshm
