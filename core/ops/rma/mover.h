// Copies many pieces of one size, choosing the instructions for that size only once.
#pragma once

#include <nabe/abi.h>

#include <cstddef>
#include <cstring>

namespace nabe::rma {

// One move of kMove bytes, or two that overlap.
template <size_t kMove, bool kExact>
struct SmallMover {
  size_t size() const { return kExact ? kMove : bytes; }
  void operator()(void* to, const void* from) const {
    std::memcpy(to, from, kMove);
    if constexpr (!kExact) {
      std::memcpy(static_cast<std::byte*>(to) + bytes - kMove,
                  static_cast<const std::byte*>(from) + bytes - kMove, kMove);
    }
  }

  size_t bytes;
};

struct LargeMover {
  size_t size() const { return bytes; }
  void operator()(void* to, const void* from) const { copy(to, from, bytes); }

  size_t bytes;
  void* (*copy)(void*, const void*, size_t) = bytes < NABE_LEAST_BULK ? memmove : nabe_copy_bulk;
};

// Calls use(mover), unless `size` is zero.
template <size_t kMove = 1, class Use>
[[gnu::always_inline]] inline void with_mover(size_t size, Use&& use) {
  if (size < 2 * kMove) {
    if (size == kMove) return use(SmallMover<kMove, true>{size});
    if (kMove > 1) use(SmallMover<kMove, false>{size});
  } else if constexpr (kMove < 64) {
    with_mover<2 * kMove>(size, use);
  } else {
    use(LargeMover{size});
  }
}

}  // namespace nabe::rma
