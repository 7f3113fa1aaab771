// Values as the bytes of a message, at any alignment.
#pragma once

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

}  // namespace nabe
