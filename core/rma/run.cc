#include "core/rma/run.h"

namespace nabe::rma {
namespace {

// Each piece is one move of kMove bytes, or two that overlap; zero leaves it to nabe_copy.
template <size_t kMove, bool kExact>
void copy_as(Run to, Run from) {
#pragma GCC unroll 4
  for (size_t i = 0; i < to.count; ++i, to.address += to.stride, from.address += from.stride) {
    auto* out = reinterpret_cast<std::byte*>(to.address);
    const auto* in = reinterpret_cast<const std::byte*>(from.address);
    if constexpr (kMove == 0) {
      nabe_copy(out, in, to.size);
    } else {
      std::memcpy(out, in, kMove);
      if constexpr (!kExact) std::memcpy(out + to.size - kMove, in + to.size - kMove, kMove);
    }
  }
}

template <size_t kMove>
void copy_from_size(const Run& to, const Run& from) {
  if (to.size == kMove) return copy_as<kMove, true>(to, from);
  if (to.size < 2 * kMove) return copy_as<kMove, false>(to, from);
  if constexpr (kMove < 64) {
    copy_from_size<2 * kMove>(to, from);
  } else {
    copy_as<0, true>(to, from);
  }
}

}  // namespace

void copy_pieces(const Run& to, const Run& from) {
  if (to.size != 0) copy_from_size<1>(to, from);
}

}  // namespace nabe::rma
