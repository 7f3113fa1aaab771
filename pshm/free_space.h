// Which parts of a growing file are in use. A range is taken from the first gap that fits, and gaps
// merge, so the file stays about as large as what is live. All zeros is an unused file.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace nabe::pshm {

// Not thread-safe.
class FreeSpace {
 public:
  // Returns the range's offset.
  uint64_t take(uint64_t size) {
    Gap* gap = std::find_if(begin(), end(), [&](const Gap& each) { return each.size() >= size; });
    uint64_t& start = gap != end() ? gap->start : used_;
    const uint64_t offset = start;
    start += size;
    if (gap != end() && gap->size() == 0) erase(gap);
    return offset;
  }

  void give_back(uint64_t offset, uint64_t size) {
    Gap freed = {offset, offset + size};
    Gap* next = std::ranges::lower_bound(begin(), end(), offset, {}, &Gap::start);
    if (next != end() && next->start == freed.end) freed.end = erase(next).end;
    if (next != begin() && next[-1].end == freed.start) freed.start = erase(--next).start;
    if (freed.end == used_) {
      used_ = freed.start;
    } else if (count_ < gaps_.size()) {  // beyond that, only offsets are lost, and no memory
      std::copy_backward(next, end(), end() + 1);
      *next = freed;
      ++count_;
    }
  }

  // For when a change was cut short.
  void forget_gaps() { count_ = 0; }

 private:
  struct Gap {
    uint64_t size() const { return end - start; }

    uint64_t start;
    uint64_t end;
  };

  Gap* begin() { return gaps_.data(); }
  Gap* end() { return begin() + count_; }
  Gap erase(Gap* gap) {
    const Gap erased = *gap;
    std::copy(gap + 1, end(), gap);
    --count_;
    return erased;
  }

  uint64_t used_;
  uint64_t count_;
  std::array<Gap, 1 << 16> gaps_;  // ascending
};

}  // namespace nabe::pshm
