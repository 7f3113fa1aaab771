// Records of varying size, for start-up's exchanges between ranks of one release.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace nabe {

template <class T>
concept PlainBytes = std::is_trivially_copyable_v<T>;

// Plain values as they are; strings and vectors of them after their length.
template <class... Values>
std::string pack_record(const Values&... values) {
  std::string bytes;
  const auto append = [&]<class T>(const T& value) {
    if constexpr (PlainBytes<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      bytes += pack_record(static_cast<uint32_t>(value.size()));
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    }
  };
  (append(values), ...);
  return bytes;
}

// Takes the values from the front of `bytes`, and gives the rest. Throws if there are too few.
template <class... Values>
std::string_view unpack_record(std::string_view bytes, Values&... values) {
  const auto take = [&](size_t size) {
    if (size > bytes.size()) throw std::runtime_error("a rank's start-up record is cut short");
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
  };
  const auto read = [&]<class T>(T& value) {
    if constexpr (PlainBytes<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else {
      uint32_t count = 0;
      std::memcpy(&count, take(sizeof count).data(), sizeof count);
      const std::string_view items = take(count * sizeof value[0]);
      value.resize(count);
      items.copy(reinterpret_cast<char*>(value.data()), items.size());
    }
  };
  (read(values), ...);
  return bytes;
}

}  // namespace nabe
