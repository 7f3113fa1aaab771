// The arena behind a ring: buffers in four sizes, each claimed by setting its bit.
// Small bodies never take a larger size's cells, so a flood of them cannot starve a large one.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "pshm/message.h"

namespace nabe::pshm {

// All zeros is an arena with every cell free.
class Cells {
 public:
  // A word's number times 64, plus a bit's.
  enum class Id : uint16_t {};

  struct Header {
    uint64_t tag;
    uint64_t size;
  };

  static constexpr unsigned kSizes = 4;
  static constexpr unsigned kIds = 6 * 64;

  // Which of the sizes a body takes, from the smallest.
  static constexpr unsigned size_for(size_t size) {
    size += sizeof(Header);
    return (size > kSmall) + (size > kHalfPage) + (size > kWholePage);
  }

  // How many cells can be claimed at once when each word lends at most `depth`.
  static constexpr uint32_t count(uint32_t depth) {
    uint32_t total = 0;
    for (unsigned word = 0; word < kWords; ++word) total += std::popcount(usable(word, depth));
    return total;
  }

  std::optional<Id> claim(size_t size, uint32_t depth) {
    size_t fitting = 0;
    for (unsigned word = 0; word < kWords; ++word) {
      const size_t stride = kShelves[word].stride;
      if (stride < sizeof(Header) + size) continue;
      if (fitting != 0 && stride != fitting) break;
      fitting = stride;
      uint64_t taken = taken_[word].load(std::memory_order_relaxed);
      while (const uint64_t vacant = ~taken & usable(word, depth)) {
        const unsigned bit = std::countr_zero(vacant);  // the lowest keeps few pages in use
        // Pairs with the release in free().
        if (taken_[word].compare_exchange_weak(taken, taken | uint64_t{1} << bit,
                                               std::memory_order_acquire)) {
          return static_cast<Id>(word * 64 + bit);
        }
      }
    }
    return std::nullopt;
  }

  // Frees the cells that `bits` names in one word.
  void free(unsigned word, uint64_t bits) {
    taken_[word].fetch_and(~bits, std::memory_order_release);
  }
  static unsigned word_of(Id id) { return static_cast<unsigned>(id) / 64; }
  static uint64_t bit_of(Id id) { return uint64_t{1} << static_cast<unsigned>(id) % 64; }
  static bool is_small(Id id) { return kShelves[word_of(id)].stride == kSmall; }

  Header& header(Id id) {
    const Shelf& shelf = kShelves[word_of(id)];
    const size_t offset = shelf.start + static_cast<unsigned>(id) % 64 * shelf.stride;
    return *reinterpret_cast<Header*>(&bytes_[offset]);
  }
  std::byte* body(Id id) { return reinterpret_cast<std::byte*>(&header(id) + 1); }

 private:
  struct Shelf {
    size_t start;
    size_t stride;
    uint32_t cells;
  };
  static constexpr size_t kSmall = 256;
  static constexpr size_t kHalfPage = 2048 + kSmall;
  static constexpr size_t kWholePage = 4096 + kSmall;
  static constexpr size_t kLarge = kMaxBody + kSmall;
  static constexpr unsigned kWords = kIds / 64;
  static constexpr std::array<Shelf, kWords> kShelves = {{
      {0, kSmall, 64},
      {64 * kSmall, kSmall, 64},
      {128 * kSmall, kSmall, 64},
      {192 * kSmall, kHalfPage, 32},
      {192 * kSmall + 32 * kHalfPage, kWholePage, 28},
      {192 * kSmall + 32 * kHalfPage + 28 * kWholePage, kLarge, 4},
  }};

  static constexpr uint64_t usable(unsigned word, uint32_t depth) {
    return ~uint64_t{0} >> (64 - std::min(depth, kShelves[word].cells));
  }

  alignas(kApart) std::array<std::atomic<uint64_t>, kWords> taken_;
  alignas(kApart) std::array<std::byte, kShelves.back().start + 4 * kLarge> bytes_;
};

}  // namespace nabe::pshm
