// Values as the bytes of a message, at any alignment.
#pragma once

#include <nabe/abi.h>

#include <cstddef>
#include <cstring>
#include <span>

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

}  // namespace nabe
