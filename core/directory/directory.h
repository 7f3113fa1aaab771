// The per-peer table: for every rank, whether it is a neighbour, and where its segments are.
// It alone decides between shared memory and the network; teams hold copies of its rows.
#pragma once

#include <nabe/abi.h>
#include <nabe/plugin.h>

#include <array>
#include <atomic>
#include <list>
#include <span>
#include <vector>

#include "core/directory/rank_table.h"

namespace nabe {

using Peer = nabe_peer_t;
constexpr bool is_neighbour(const Peer& peer) { return peer._neighbour != NABE_REMOTE; }

// A segment, as its owner published it.
struct SegmentView {
  uintptr_t base = 0;
  uintptr_t size = 0;
  nabe_net_key key = {};
  std::byte* local = nullptr;  // where the CPU reaches it here, if it can
  uint64_t device_api = 0;     // a nabe_device_api; zero for host memory

  bool on_device() const { return device_api != 0; }
  bool holds(uintptr_t address, size_t bytes) const {
    return address - base <= size && bytes <= size - (address - base);
  }
};

// One endpoint of one rank.
struct Target {
  const Peer& peer;
  uint32_t endpoint;
  uint32_t local_endpoint = 0;  // through which this rank reaches it
};

// Fails `call` for a range that is not in the segment, saying by how much it misses.
[[noreturn]] void fail_range(const Target& target, const SegmentView& view, const void* address,
                             size_t bytes, const char* call);

class Directory {
 public:
  static Peer remote_row(Rank rank) { return {0, 0, 0, rank, NABE_REMOTE}; }
  // Writes this rank's share of the rows, which its neighborhood holds once.
  explicit Directory(Job& job);
  // After the next exchange, when all the rows are there. Until then, only me() and size() work.
  void open();

  Rank me() const { return me_; }
  Rank size() const { return ranks_; }
  // The row for a rank's first endpoint.
  const Peer& peer(Rank rank) const { return peers_[rank]; }
  // Updates a copy of a neighbour's row, writing only what has changed: other threads may read it.
  void refresh(Peer& copy, uint32_t endpoint) const;

  SegmentView segment(Rank rank, uint32_t endpoint) const;
  // Whether one of this rank's endpoints has a device segment, which the first never has.
  bool has_device_segment(uint32_t endpoint) const {
    return endpoint != 0 && segment(me_, endpoint).on_device();
  }
  // Both are for one thread at a time, while nobody uses that endpoint. The first gives the table
  // in which the neighborhood holds other neighborhoods' segments. Only one member needs to write
  // that.
  std::span<SegmentView> shared_views(uint32_t endpoint);
  void set_segment(Rank rank, uint32_t endpoint, const SegmentView& view,
                   bool writes_shared = true);

  // The segment that holds the range; otherwise fails `call`.
  SegmentView require(const Target& target, const void* address, size_t bytes,
                      const char* call) const;

 private:
  struct Segments {
    RankTable<SegmentView> far;     // by rank
    std::vector<SegmentView> near;  // by place in the neighborhood
  };
  SegmentView& entry(Segments& segments, Rank rank) const {
    return is_neighbour(peers_[rank]) ? segments.near[peers_[rank]._neighbour]
                                      : segments.far.rows()[rank];
  }

  Peer* peers_ = nullptr;
  Rank me_;
  Rank ranks_;
  Job& job_;
  std::optional<RankTable<Peer>> rows_;  // a copy, in which only the neighbours' rows ever change
  std::array<std::atomic<Segments*>, kMaxEndpoints> segments_ = {};
  std::list<Segments> tables_;
};

}  // namespace nabe
