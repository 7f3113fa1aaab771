#include "core/ops/rma/run.h"

#include "core/ops/rma/mover.h"

namespace nabe::rma {
namespace {

template <class Mover>
void copy_by(Mover move, Run to, Run from) {
#pragma GCC unroll 4
  for (size_t i = 0; i < to.count; ++i, to.address += to.stride, from.address += from.stride)
    move(reinterpret_cast<void*>(to.address), reinterpret_cast<const void*>(from.address));
}

}  // namespace

void copy_pieces(const Run& to, const Run& from) {
  with_mover(to.size, [&](auto move) { copy_by(move, to, from); });
}

}  // namespace nabe::rma
