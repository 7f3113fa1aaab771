// Values as the bytes of a message, at any alignment.
#pragma once

#include <nabe/abi.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

namespace nabe {

using Bytes = std::span<const std::byte>;

template <class T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Returns the end of the copy. GCC 12's std::ranges::copy would move a byte at a time.
[[gnu::always_inline]] inline std::byte* store(std::byte* to, Bytes from) {
  nabe_copy(to, from.data(), from.size());
  return to + from.size();
}

// Text in shared memory or on the wire.
template <size_t kSize>
struct FixedText {
  std::array<char, kSize> bytes = {};

  FixedText() = default;
  explicit FixedText(std::string_view text) { text.copy(bytes.data(), kSize - 1); }
  std::string str() const {
    const std::string_view all(bytes.data(), kSize);
    return std::string(all.substr(0, all.find('\0')));
  }
  bool operator==(const FixedText&) const = default;
};

}  // namespace nabe
