// What lanes and rings carry: a tag, which only the layer above reads, and a body of bytes.
// A body is aligned for any type, and stays in place until its handler returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nabe::pshm {

inline constexpr size_t kLine = 64;
// Processors fetch lines in pairs, so words with different writers stay this far apart.
inline constexpr size_t kApart = 128;
inline constexpr size_t kMaxBody = 65536;

// Requests and replies share no slot, arena or lock, so a reply never waits behind a request.
enum class Channel : uint8_t { kRequest, kReply };
inline constexpr unsigned kChannels = 2;

constexpr unsigned index(Channel channel) { return static_cast<unsigned>(channel); }

struct Message {
  uint64_t tag;
  std::span<std::byte> body;
};

// How much of a queue's memory is used. All are powers of two; tests make them tiny.
struct Capacity {
  static constexpr uint32_t kMaxSlots = 512;
  static constexpr uint32_t kLeastArena = 2 * kMaxBody;
  // A line is quickest to write again once it has left its last reader's cache.
  static constexpr uint32_t kMaxArena = 16 * kLeastArena;

  uint32_t slots = kMaxSlots;
  uint32_t arena = kMaxArena;          // at least twice the largest body
  uint32_t first_arena = kLeastArena;  // how much of that a lease starts with
};

template <class T>
constexpr T round_up(T value, size_t multiple) {
  return static_cast<T>((value + multiple - 1) / multiple * multiple);
}

// Asks for a line in the state that a store needs.
inline void prefetch_for_write(const void* line) {
#if defined(__x86_64__)
  asm volatile("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace nabe::pshm
