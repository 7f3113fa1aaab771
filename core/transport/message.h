// The form of an active message, the same in shared memory and on the network.
// A body is the payload, then for a Long its landing place, then the arguments.
#pragma once

#include <cstdint>

#include "core/base/bytes.h"
#include "core/base/limits.h"
#include "pshm/message.h"

namespace nabe::am {

using pshm::Channel;
using Arg = int32_t;

inline constexpr unsigned kMaxArgs = 16;
inline constexpr size_t kMaxMedium = 65416;
inline constexpr size_t kMaxLong = 0x7fffffff;
static_assert(kMaxMedium + 30 * sizeof(Arg) == pshm::kMaxBody);

// Bits of a message's traits; a handler accepts a set of the first five.
enum Trait : uint8_t {
  kShort = 1,
  kMedium = 2,
  kLong = 4,
  kRequest = 8,
  kReply = 16,
  kAnyTraits = 31,
  kCarried = 32,  // a Long whose data is in its body
};

constexpr uint8_t trait_of(Channel channel) {
  return channel == Channel::kRequest ? kRequest : kReply;
}

// The handlers that the library keeps for itself. Programs have kFirstClientHandler and up.
enum OwnHandler : uint8_t { kAm2Handler = 1, kTypedHandler };
inline constexpr unsigned kFirstClientHandler = 128;

// The endpoints at a message's two ends, which decide where its Long, and its reply's, may land.
struct Ends {
  uint8_t from = 0;
  uint8_t to = 0;
};
static_assert(kMaxEndpoints == 256 && kMaxRanks == 1 << 24, "a tag has room for no more");

class Tag {
 public:
  constexpr explicit Tag(uint64_t bits) : bits_(bits) {}
  constexpr Tag(Rank source, uint8_t handler, uint8_t traits, unsigned args, Ends ends = {})
      : bits_(uint64_t{source} << 40 | uint64_t{ends.from} << 32 | uint64_t{ends.to} << 24 |
              uint64_t{handler} << 16 | args << 8 | traits) {}

  constexpr uint64_t bits() const { return bits_; }
  constexpr Rank source() const { return bits_ >> 40; }
  constexpr Ends ends() const {
    return {static_cast<uint8_t>(bits_ >> 32), static_cast<uint8_t>(bits_ >> 24)};
  }
  constexpr Ends reply_ends() const { return {ends().to, ends().from}; }
  constexpr uint8_t handler() const { return bits_ >> 16; }
  constexpr uint8_t args() const { return bits_ >> 8; }
  constexpr uint8_t traits() const { return bits_; }
  constexpr uint16_t shape() const { return bits_; }  // the arguments and the traits
  constexpr Tag with(Trait trait) const { return Tag(bits_ | trait); }

 private:
  uint64_t bits_;
};

// Where a Long's data goes.
struct Landing {
  uintptr_t address;
  uint64_t size;
};

// A message that is ready to leave, in parts.
struct Frame {
  size_t size() const { return payload.size() + landing.size() + words.size_bytes(); }

  Tag tag;
  Bytes payload;
  Bytes landing;
  std::span<const Arg> words;
};

// The caller has just stored each word. A wider load would wait for those stores to retire, and
// they queue behind the previous message's cache miss.
inline void write_words(std::byte* at, std::span<const Arg> words) {
  for (const Arg& source : words) {
    const Arg word = __atomic_load_n(&source, __ATOMIC_RELAXED);
    std::memcpy(at, &word, sizeof word);
    at += sizeof word;
  }
}

[[gnu::always_inline]] inline void write_frame(std::byte* body, const Frame& frame) {
  write_words(store(store(body, frame.payload), frame.landing), frame.words);
}

}  // namespace nabe::am
