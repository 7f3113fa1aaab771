// The job and the memory that kernels work in. Each rank's segment holds a source area, a target
// area and scratch space for a team, at the same offsets.
#pragma once

#include <gasnetex.h>

#include <atomic>

#include "tools/nabe/bench/kernel.h"

namespace nabe::bench {

class Workspace {
 public:
  static constexpr size_t kScratchBytes = size_t{4} << 20;

  // What the areas must hold.
  struct Needs {
    void include(const Kernel& kernel, size_t bytes);
    size_t segment_bytes() const { return kScratchBytes + source + target; }

    size_t source = 0;
    size_t target = 0;
  };

  // Collective: attaches the segment and registers the handlers. Throws if it cannot.
  Workspace(gex_TM_t everyone, const Needs& needs);

  std::byte* scratch() const { return base_of(rank); }
  std::byte* source(gex_Rank_t owner) const { return base_of(owner) + kScratchBytes; }
  std::byte* target(gex_Rank_t owner) const { return source(owner) + source_bytes_; }
  // Where this process has another's target area; null if it has not.
  std::byte* mapped_target(gex_Rank_t owner) const;

  // Gives this rank's source a pattern that all ranks share and that has no zero byte, and zeroes
  // its target.
  void reset(size_t bytes) const;
  void barrier() const;
  uint64_t largest(uint64_t mine) const;

  const gex_TM_t world;
  const gex_Rank_t rank;
  const gex_Rank_t size;
  gex_Rank_t peer = 1;  // rank 0's partner

 private:
  std::byte* base_of(gex_Rank_t owner) const;

  size_t source_bytes_;
};

// Each file's handlers start at its own index.
inline constexpr gex_AM_Index_t kFirstMessageHandler = GEX_AM_INDEX_BASE;
inline constexpr gex_AM_Index_t kFirstPauseHandler = 200;
inline constexpr gex_AM_Index_t kFirstHashTableHandler = 210;
void register_message_handlers(gex_EP_t endpoint);
void register_pause_handlers(gex_EP_t endpoint);
void register_hash_table_handlers(gex_EP_t endpoint);

template <class... Parameters>
gex_AM_Entry_t handler_entry(int index, void (*function)(Parameters...), gex_Flags_t kind,
                             unsigned arguments = 0) {
  return {static_cast<gex_AM_Index_t>(index),
          reinterpret_cast<gex_AM_Fn_t>(function),
          kind | GEX_FLAG_AM_REQREP,
          arguments,
          nullptr,
          nullptr};
}

// Calls `operation` `count` times, and keeps the compiler from merging the calls.
template <class Operation>
void repeat(uint64_t count, Operation operation) {
  for (uint64_t i = 0; i < count; ++i) {
    operation();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
}

// Well-scattered bits, the same for the same `number`.
constexpr uint64_t scatter(uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15U;
  return (number ^ number >> 32) * 0xd6e8feb86659fd93U;
}

}  // namespace nabe::bench
