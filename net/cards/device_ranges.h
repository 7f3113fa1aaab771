// Which local addresses are a device's, and how a transfer of them is cut up. The CPU must never
// touch such an address, so a plugin asks here before it chooses a path for a write or read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace nabe::net {

// A card's driver copies a small transfer with the CPU, to or from its own queues.
inline constexpr size_t kSmallestDevicePiece = 1024;

// The size of the next piece, such that the last is not too small. `most` is at least twice the
// smallest piece.
constexpr size_t device_piece(size_t rest, size_t most) {
  return rest <= most ? rest : std::min(most, rest - kSmallestDevicePiece);
}

template <class Window>
class DeviceRanges {
 public:
  void add(const void* base, size_t size, const Window* window) {
    if (size != 0) ranges_.push_back({reinterpret_cast<uintptr_t>(base), size, window});
  }
  void remove(const Window* window) {
    std::erase_if(ranges_, [&](const Range& range) { return range.window == window; });
  }

  // The window that holds a transfer's local side, or null if that is host memory. Throws if it is
  // device memory that a card cannot take.
  const Window* holding(const void* local, size_t size) const {
    const auto start = reinterpret_cast<uintptr_t>(local);
    bool touched = false;
    for (const Range& range : ranges_) {
      const bool starts_within = start - range.base < range.size;
      if (starts_within && size <= range.size - (start - range.base) &&
          size >= kSmallestDevicePiece) {
        return range.window;
      }
      touched |= starts_within || range.base - start < size;
    }
    if (touched) refuse(size);
    return nullptr;
  }

 private:
  struct Range {
    uintptr_t base;
    size_t size;
    const Window* window;
  };

  [[noreturn]] static void refuse(size_t size) {
    throw std::invalid_argument(
        "a write or read of device memory needs " + std::to_string(kSmallestDevicePiece) +
        " bytes or more, all in one window; this one has " + std::to_string(size));
  }

  std::vector<Range> ranges_;
};

}  // namespace nabe::net
