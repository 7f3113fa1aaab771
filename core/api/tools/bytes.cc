#include <algorithm>
#include <cstring>
#include <span>

#include "nabe/tools_bytes.h"

uint64_t gasnett_checksum(const void* bytes, int size) {
  uint64_t sum = 0xcbf29ce484222325;  // 64-bit FNV-1a
  for (const uint8_t byte : std::span(static_cast<const uint8_t*>(bytes), std::max(size, 0))) {
    sum = (sum ^ byte) * 0x100000001b3;
  }
  return sum;
}

size_t gasnett_count0s(const void* bytes, size_t size) {
  const auto* first = static_cast<const uint8_t*>(bytes);
  return std::count(first, first + size, uint8_t{0});
}

size_t gasnett_count0s_copy(void* to, const void* from, size_t size) {
  return size == 0 ? 0 : gasnett_count0s(std::memcpy(to, from, size), size);
}

int gasnett_count0s_uint32_t(uint32_t word) { return gasnett_count0s(&word, sizeof word); }
int gasnett_count0s_uint64_t(uint64_t word) { return gasnett_count0s(&word, sizeof word); }
int gasnett_count0s_uintptr_t(uintptr_t word) { return gasnett_count0s(&word, sizeof word); }
