// A table of words in the peer's segment, which rank 0 visits in an order that every rank can
// replay.
#pragma once

#include <algorithm>
#include <span>

#include "tools/nabe/bench/workspace.h"

namespace nabe::bench {

inline constexpr Sizes kTableSizes = {4096, kLargestTable, sizeof(uint64_t)};

class TableTrial : public Trial {
 protected:
  TableTrial(Workspace& workspace, size_t bytes)
      : workspace_(workspace),
        words_(reinterpret_cast<uint64_t*>(workspace.target(workspace.peer))),
        size_(bytes / sizeof(uint64_t)) {
    std::ranges::fill(owned(), 0);
    workspace.barrier();
    if (workspace.rank != 0) return;
    // So that page faults are not timed.
    for (size_t at = 0; at < size_; at += kTableSizes.least / sizeof(uint64_t)) {
      gex_RMA_PutNBIVal(workspace.world, workspace.peer, words_ + at, 0, sizeof(uint64_t), 0);
    }
    gex_NBI_Wait(GEX_EC_PUT, 0);
  }

  // Empty except on the peer.
  std::span<uint64_t> owned() const {
    return {words_, workspace_.rank == workspace_.peer ? size_ : 0};
  }

  uint64_t index_of(uint64_t visit) const { return (scatter(visit) >> 32) * size_ >> 32; }

  // On rank 0, calls touch(address, index) for the next `count` words, and waits for the effects.
  template <class Touch>
  void visit(uint64_t count, Touch touch) {
    uint64_t next = visits_;
    visits_ += count;
    if (workspace_.rank != 0) return;
    repeat(count, [&] {
      const uint64_t index = index_of(next++);
      touch(words_ + index, index);
    });
    gex_NBI_Wait(GEX_EC_ALL, 0);
  }

  Workspace& workspace_;
  uint64_t visits_ = 0;

 private:
  uint64_t* words_;
  size_t size_;
};

}  // namespace nabe::bench
