// The three ways to describe non-contiguous memory. Each yields its bytes, in order, as runs, and
// is small enough to be kept in registers.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/ops/rma/run.h"

namespace nabe::vis {

using rma::Run;

struct Piece {
  void* address;
  size_t size;
};

class VectorShape {
 public:
  VectorShape(const void* pieces, size_t count)
      : next_(static_cast<const std::byte*>(pieces)), left_(count) {}

  [[gnu::always_inline]] bool next(Run& run) {
    if (left_ == 0) return false;
    Piece piece;
    std::memcpy(&piece, next_, sizeof piece);  // the fronts' lists have types of their own
    run = {reinterpret_cast<uintptr_t>(piece.address), 0, piece.size, 1};
    next_ += sizeof piece;
    --left_;
    return true;
  }

 private:
  const std::byte* next_;
  size_t left_;
};

class IndexedShape {
 public:
  IndexedShape(std::span<void* const> addresses, size_t size)
      : addresses_(addresses), size_(size) {}

  [[gnu::always_inline]] bool next(Run& run) {
    if (addresses_.empty()) return false;
    run = {reinterpret_cast<uintptr_t>(addresses_.front()), 0, size_, 1};
    addresses_ = addresses_.subspan(1);
    return true;
  }

 private:
  std::span<void* const> addresses_;
  size_t size_;
};

// Both sides of a strided transfer, with as few and as useful dimensions as possible.
class Lattice {
 public:
  // Any more that count above one would make more elements than there are addresses.
  static constexpr size_t kMostDimensions = 64;
  enum Side { kTo, kFrom };

  struct Dimension {
    size_t count;
    std::array<ptrdiff_t, 2> stride;
  };

  Lattice(size_t element, const size_t* counts, const ptrdiff_t* to_strides,
          const ptrdiff_t* from_strides, size_t levels, const char* call);

  size_t element() const { return element_; }  // zero if there is nothing to move
  std::span<const Dimension> dimensions() const { return {dimensions_.data(), depth_}; }

 private:
  void fold();

  size_t element_;
  size_t depth_ = 0;
  std::array<Dimension, kMostDimensions> dimensions_;
};

// One dimension, which needs no lattice.
class LineShape {
 public:
  explicit LineShape(const Run& run) : run_(run) {}

  [[gnu::always_inline]] bool next(Run& run) {
    run = run_;
    return !std::exchange(taken_, true);
  }

 private:
  Run run_;
  bool taken_ = false;
};

class StridedShape {
 public:
  // Where a walk through the lattice has got to. Each side needs its own.
  using Position = std::array<size_t, Lattice::kMostDimensions>;

  StridedShape(const Lattice& lattice, Lattice::Side side, const void* base, Position& position)
      : dimensions_(lattice.dimensions()),
        side_(side),
        run_{reinterpret_cast<uintptr_t>(base), dimensions_[0].stride[side], lattice.element(),
             dimensions_[0].count},
        position_(position) {
    if (dimensions_.size() > 1) std::fill_n(position_.begin(), dimensions_.size(), 0);
  }

  [[gnu::always_inline]] bool next(Run& run) {
    if (run_.size == 0) return false;
    run = run_;
    for (size_t level = 1; level < dimensions_.size(); ++level) {
      const auto step = static_cast<uintptr_t>(dimensions_[level].stride[side_]);
      run_.address += step;
      if (++position_[level] < dimensions_[level].count) return true;
      run_.address -= step * std::exchange(position_[level], 0);
    }
    run_.size = 0;
    return true;
  }

 private:
  std::span<const Lattice::Dimension> dimensions_;
  Lattice::Side side_;
  Run run_;
  Position& position_;
};

}  // namespace nabe::vis
