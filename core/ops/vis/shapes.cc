#include "core/ops/vis/shapes.h"

#include <cstdlib>

#include "core/base/fail.h"

namespace nabe::vis {

Lattice::Lattice(size_t element, const size_t* counts, const ptrdiff_t* to_strides,
                 const ptrdiff_t* from_strides, size_t levels, const char* call)
    : element_(element) {
  if (element == 0 || std::ranges::contains(counts, counts + levels, 0)) element_ = levels = 0;
  size_t bytes = element;
  for (size_t level = 0; level < levels; ++level) {
    if (counts[level] == 1) continue;
    if (__builtin_mul_overflow(bytes, counts[level], &bytes)) {
      fail(call, "the counts multiply to more bytes than there are addresses");
    }
    dimensions_[depth_++] = {counts[level], {to_strides[level], from_strides[level]}};
  }
  if (depth_ != 0) fold();
  if (depth_ == 0) dimensions_[depth_++] = {1, {0, 0}};
}

// No two elements overlap at the destination, so the dimensions may be taken in any order.
void Lattice::fold() {
  const std::span all(dimensions_.data(), depth_);
  if (depth_ > 1)
    std::ranges::sort(all, {}, [](const Dimension& d) { return std::labs(d.stride[kTo]); });
  const auto continues = [](const Dimension& outer, const Dimension& inner) {
    const auto reach = [&](Side side) {
      return static_cast<ptrdiff_t>(inner.stride[side] * inner.count);
    };
    return outer.stride == std::array{reach(kTo), reach(kFrom)};
  };
  depth_ = 0;
  for (const Dimension dimension : all) {
    if (depth_ == 0 && continues(dimension, {element_, {1, 1}})) {
      element_ *= dimension.count;
    } else if (depth_ != 0 && continues(dimension, dimensions_[depth_ - 1])) {
      dimensions_[depth_ - 1].count *= dimension.count;
    } else {
      dimensions_[depth_++] = dimension;
    }
  }
  // The first dimension is the inner loop, which should be long enough to pay for its set-up.
  constexpr size_t kShortRun = 8;
  if (depth_ > 1 && dimensions_[0].count < kShortRun) {
    const auto longer = std::ranges::max_element(
        all.first(depth_), {}, [](const Dimension& d) { return std::min(d.count, 8 * kShortRun); });
    std::rotate(all.begin(), longer, longer + 1);
  }
}

}  // namespace nabe::vis
