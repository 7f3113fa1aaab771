// Evenly spaced pieces of memory: the unit in which every non-contiguous transfer is copied,
// checked and described to a peer.
#pragma once

#include <nabe/abi.h>

#include <cstddef>
#include <cstdint>

#include "core/base/bytes.h"

namespace nabe::rma {

struct Run {
  uintptr_t address = 0;
  ptrdiff_t stride = 0;
  size_t size = 0;  // of each piece
  size_t count = 0;

  size_t bytes() const { return size * count; }
};

// The range that a run spans; one that overflows spans everything.
struct Extent {
  uintptr_t start;
  size_t size;
};

inline Extent extent(const Run& run) {
  if (run.count <= 1) return {run.address, run.size};
  const size_t step = run.stride < 0 ? -static_cast<size_t>(run.stride) : run.stride;
  size_t reach = 0;
  size_t size = 0;
  if (__builtin_mul_overflow(step, run.count - 1, &reach) ||
      __builtin_add_overflow(reach, run.size, &size)) {
    return {run.address, SIZE_MAX};
  }
  return {run.stride < 0 ? run.address - reach : run.address, size};
}

// The same pieces, back to back at `address`.
inline Run packed(const Run& run, const void* address) {
  return {reinterpret_cast<uintptr_t>(address), static_cast<ptrdiff_t>(run.size), run.size,
          run.count};
}

void copy_pieces(const Run& to, const Run& from);

// `from` has the piece size and count of `to`.
[[gnu::always_inline]] inline void copy(const Run& to, const Run& from) {
  if (to.count == 1) {
    nabe_copy(reinterpret_cast<void*>(to.address), reinterpret_cast<void*>(from.address), to.size);
  } else {
    copy_pieces(Run(to), Run(from));  // copies, so that the caller's stay in registers
  }
}

}  // namespace nabe::rma
