// What can travel between ranks: values that mean the same after a copy of their bytes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <exception>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>

#include "entries.hpp"

// The inline namespace keeps these names apart from the library's own.
namespace nabe::inline v0 {

using Rank = gex_Rank_t;

// Pointers and views are left out, since what they point to would stay behind.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::view<T>;

// Contiguous values: a span, a vector, an array.
template <class R>
concept Buffer = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                 Plain<std::ranges::range_value_t<R>>;

// A buffer that outlives the call, as a temporary vector would not.
template <class R>
concept LastingBuffer = Buffer<R> && std::ranges::borrowed_range<R>;

namespace detail {

template <class T>
constexpr nabe_type type_of() {
  if (std::is_same_v<T, float>) return NABE_FLT;
  if (std::is_same_v<T, double>) return NABE_DBL;
  if (std::is_integral_v<T> && sizeof(T) == 4) return std::is_signed_v<T> ? NABE_I32 : NABE_U32;
  if (std::is_integral_v<T> && sizeof(T) == 8) return std::is_signed_v<T> ? NABE_I64 : NABE_U64;
  return NABE_USER_TYPE;
}

// From any alignment, and with no need of a default constructor.
template <class T>
T load(const void* from) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  return std::bit_cast<T>(bytes);
}

// Part of an object whose destructor is collective. An exception may be on one rank only, so
// such a destructor must not wait for the others then.
class CollectiveScope {
 public:
  bool ends_normally(const char* what) const {
    if (std::uncaught_exceptions() <= exceptions_) return true;
    nabe_cxx_abandon(what);
    return false;
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace detail

// A float, a double, or an integer of 32 or 64 bits.
template <class T>
concept Number = detail::type_of<T>() != NABE_USER_TYPE;
template <class T>
concept Integer = Number<T> && std::is_integral_v<T>;

}  // namespace nabe::inline v0
