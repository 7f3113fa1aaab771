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

// A copy that is inline for what fits a slot. It may store a byte twice.
[[gnu::always_inline]] inline void copy_bytes(void* destination, const void* source, size_t size) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(destination);
  if (size - 16 <= 32) {
    std::memcpy(to, from, 16);
    if (size > 32) std::memcpy(to + 16, from + 16, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size - 8 <= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size - 4 < 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size - 1 < 3) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  } else if (size != 0) {
    nabe_copy_bulk(to, from, size);
  }
}

}  // namespace nabe
