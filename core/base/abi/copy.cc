#include <nabe/abi.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "core/base/abi/vector_loops.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace {

#if defined(__x86_64__)

constexpr size_t kLine = 64;
constexpr size_t kAhead = 2048;
// Up to here memmove has a vector loop of its own.
constexpr size_t kMostWithoutStrings = 2048;
// Beyond the caches, memmove's streaming stores win.
constexpr size_t kMostLooped = size_t{8} << 20;

[[gnu::target("avx2"), gnu::always_inline]] inline void copy_line(std::byte* to,
                                                                  const std::byte* from) {
  using Half [[gnu::vector_size(kLine / 2), gnu::aligned(1), gnu::may_alias]] = long;
  const Half low = reinterpret_cast<const Half*>(from)[0];
  const Half high = reinterpret_cast<const Half*>(from)[1];
  reinterpret_cast<Half*>(to)[0] = low;
  reinterpret_cast<Half*>(to)[1] = high;
}

[[gnu::target("avx2,prfchw")]] void* copy_lines(std::byte* to, const std::byte* from,
                                                size_t bytes) {
  size_t at = -reinterpret_cast<uintptr_t>(to) % kLine;
  if (at != 0) std::memcpy(to, from, at);
  for (size_t line = at; line < kAhead && line < bytes; line += kLine)
    __builtin_prefetch(to + line, 1);
  for (; at + kAhead < bytes; at += kLine) {
    __builtin_prefetch(to + at + kAhead, 1);
    copy_line(to + at, from + at);
  }
  for (; at + kLine <= bytes; at += kLine) copy_line(to + at, from + at);
  if (at != bytes) std::memcpy(to + at, from + at, bytes - at);
  return to;
}

// For these sizes memmove uses the string instruction. Before Zen 5, AMD's processors run that at
// as little as half the speed of a vector loop. From then on it is up to three times the faster
// where another core has the destination's lines.
bool has_slow_strings() {
  constexpr unsigned kZen5 = 0x1a;
  __builtin_cpu_init();
  std::array<unsigned, 4> words = {};
  __cpuid(1, words[0], words[1], words[2], words[3]);
  const unsigned family = (words[0] >> 8 & 0xf) + (words[0] >> 20 & 0xff);
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") && family < kZen5;
}

#endif

}  // namespace

#if defined(__x86_64__)
nabe::VectorLoops nabe::vector_loops = {has_slow_strings(), __builtin_cpu_supports("avx2") != 0};
#endif

void* nabe_copy_bulk(void* to, const void* from, size_t bytes) {
#if defined(__x86_64__)
  if (nabe::vector_loops.for_copies && bytes > kMostWithoutStrings && bytes <= kMostLooped) {
    const uintptr_t gap = reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
    if (gap >= bytes && -gap >= bytes)
      return copy_lines(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }
#endif
  return std::memmove(to, from, bytes);
}
