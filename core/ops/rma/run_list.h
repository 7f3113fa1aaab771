// Runs as they are described to a peer. A lone piece as large as the one before it is only its
// address; any other run is written in full, after a zero.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "core/ops/rma/run.h"

namespace nabe::rma {

struct FullRun {
  uintptr_t zero = 0;
  Run run;
};

class RunList {
 public:
  [[gnu::always_inline]] void add(const Run& run) {
    if (run.count == 1 && run.size == piece_size_ && run.address != 0)
      return words_.push_back(uintptr_t{run.address});
    const auto full =
        std::bit_cast<std::array<uintptr_t, sizeof(FullRun) / sizeof(uintptr_t)>>(FullRun{0, run});
    words_.append_range(full);
    piece_size_ = run.size;
  }
  Bytes bytes() const { return std::as_bytes(std::span(words_)); }

 private:
  std::vector<uintptr_t> words_;
  size_t piece_size_ = 0;
};

// Calls visit(run) for each. Returns false if the list is cut short.
template <class Visit>
bool for_each_run(Bytes list, Visit&& visit) {
  for (size_t piece_size = 0; list.size() >= sizeof(uintptr_t);) {
    if (const auto address = load<uintptr_t>(list.data())) {
      visit(Run{address, 0, piece_size, 1});
      list = list.subspan(sizeof address);
    } else if (list.size() >= sizeof(FullRun)) {
      const Run run = load<FullRun>(list.data()).run;
      visit(run);
      piece_size = run.size;
      list = list.subspan(sizeof(FullRun));
    } else {
      break;
    }
  }
  return list.empty();
}

// Each moves the bytes of a well-formed list, from or to where they lie back to back.
[[gnu::flatten]] inline void unpack(Bytes list, const std::byte* data) {
  for_each_run(list, [&](const Run& run) {
    copy(run, packed(run, data));
    data += run.bytes();
  });
}

[[gnu::flatten]] inline void pack(Bytes list, std::byte* data) {
  for_each_run(list, [&](const Run& run) {
    copy(packed(run, data), run);
    data += run.bytes();
  });
}

}  // namespace nabe::rma
