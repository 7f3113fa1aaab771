// A position in a shape's bytes, and copies between two of them, however each is cut into pieces.
#pragma once

#include <algorithm>
#include <utility>

#include "core/ops/rma/run.h"

namespace nabe::vis {

template <class Shape>
class Cursor {
 public:
  // `first` has been taken from the shape already.
  explicit Cursor(Shape& shape, const rma::Run& first = {}) : shape_(shape), run_(first) {}

  // Whether bytes remain. The other calls need that.
  [[gnu::always_inline]] bool more() {
    while (run_.count == 0 || run_.size == 0) {
      if (!shape_.next(run_)) return false;
    }
    return true;
  }

  // The contiguous bytes at the front, and how many pieces like that follow evenly.
  size_t piece_size() const { return run_.size - used_; }
  size_t piece_count() const { return used_ == 0 ? run_.count : 1; }

  rma::Run take_pieces(size_t count) {
    const rma::Run taken = {run_.address + used_, run_.stride, piece_size(), count};
    used_ = 0;
    run_.address += static_cast<uintptr_t>(run_.stride) * count;
    run_.count -= count;
    return taken;
  }

  // As much as one run can give, up to `bytes`.
  [[gnu::always_inline]] rma::Run take(size_t bytes) {
    if (piece_size() > bytes)
      return {run_.address + std::exchange(used_, used_ + bytes), 0, bytes, 1};
    return take_pieces(piece_count() == 1 ? 1 : std::min(piece_count(), bytes / piece_size()));
  }

  // Calls visit(run, offset) over the next `bytes`; false if there are fewer.
  template <class Visit>
  bool walk(size_t bytes, Visit&& visit) {
    for (size_t at = 0; at < bytes;) {
      if (!more()) return false;
      const rma::Run run = take(bytes - at);
      visit(run, at);
      at += run.bytes();
    }
    return true;
  }

  bool read(std::byte* out, size_t bytes) {
    return walk(bytes, [out](const rma::Run& run, size_t at) {
      rma::copy(rma::packed(run, out + at), run);
    });
  }
  bool write(const std::byte* in, size_t bytes) {
    return walk(
        bytes, [in](const rma::Run& run, size_t at) { rma::copy(run, rma::packed(run, in + at)); });
  }

 private:
  Shape& shape_;
  rma::Run run_;
  size_t used_ = 0;  // of the first piece
};

template <class To, class From>
[[gnu::noinline]] bool copy_unevenly(To to_shape, rma::Run to_first, From from_shape,
                                     rma::Run from_first) {
  Cursor to(to_shape, to_first);
  Cursor from(from_shape, from_first);
  while (to.more()) {
    if (!from.more()) return false;
    if (to.piece_size() == from.piece_size()) {
      const size_t count = std::min(to.piece_count(), from.piece_count());
      rma::copy(to.take_pieces(count), from.take_pieces(count));
    } else if (to.piece_size() > from.piece_size()) {
      const rma::Run piece = to.take_pieces(1);
      if (!from.read(reinterpret_cast<std::byte*>(piece.address), piece.size)) return false;
    } else {
      const rma::Run piece = from.take_pieces(1);
      if (!to.write(reinterpret_cast<std::byte*>(piece.address), piece.size)) return false;
    }
  }
  return !from.more();
}

// Returns whether both had the same number of bytes. Most often they are cut alike.
template <class To, class From>
[[gnu::always_inline]] inline bool copy_between(To to, From from) {
  for (;;) {
    rma::Run out;
    rma::Run in;
    const bool more = to.next(out);
    if (!from.next(in) && !more) return true;
    if (out.size != in.size || out.count != in.count) [[unlikely]]
      return copy_unevenly(to, out, from, in);
    rma::copy(out, in);
  }
}

}  // namespace nabe::vis
