#include "tools/nabe/bench/workspace.h"

#include <gasnet_coll.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace nabe::bench {

void Workspace::Needs::include(const Kernel& kernel, size_t bytes) {
  // Whole pages on any machine, with room for an unaligned start and a guard byte.
  constexpr size_t kGrain = 65536;
  const size_t area = (bytes * (kernel.has(kSparse) ? 2 : 1) / kGrain + 2) * kGrain;
  source = std::max(source, kernel.has(kTable) ? kGrain : area);
  target = std::max(target, area);
}

Workspace::Workspace(gex_TM_t everyone, const Needs& needs)
    : world(everyone),
      rank(gex_TM_QueryRank(everyone)),
      size(gex_TM_QuerySize(everyone)),
      source_bytes_(needs.source) {
  register_message_handlers(gex_TM_QueryEP(world));
  register_pause_handlers(gex_TM_QueryEP(world));
  register_hash_table_handlers(gex_TM_QueryEP(world));
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  if (gex_Segment_Attach(&segment, world, needs.segment_bytes()) != GASNET_OK) {
    throw std::runtime_error("cannot attach a segment; choose smaller sizes");
  }
}

std::byte* Workspace::base_of(gex_Rank_t owner) const {
  void* address = nullptr;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world, owner, &address, nullptr, nullptr, 0));
  return static_cast<std::byte*>(address);
}

std::byte* Workspace::mapped_target(gex_Rank_t owner) const {
  void* address = nullptr;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world, owner, nullptr, &address, nullptr, 0));
  return address ? static_cast<std::byte*>(address) + kScratchBytes + source_bytes_ : nullptr;
}

void Workspace::reset(size_t bytes) const {
  std::byte* from = source(rank);
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    const uint64_t word = scatter(at + bytes) | 0x0101010101010101U;
    std::memcpy(from + at, &word, sizeof word);
  }
  std::memset(target(rank), 0, bytes);
}

void Workspace::barrier() const { gex_Event_Wait(gex_Coll_BarrierNB(world, 0)); }

uint64_t Workspace::largest(uint64_t mine) const {
  uint64_t result = 0;
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &result, &mine, GEX_DT_U64, sizeof mine, 1,
                                        GEX_OP_MAX, nullptr, nullptr, 0));
  return result;
}

}  // namespace nabe::bench
