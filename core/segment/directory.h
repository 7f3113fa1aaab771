// The per-peer table: for every rank, whether it is a neighbour, and where its segments are.
// It alone decides between shared memory and the network; teams hold copies of its rows.
#pragma once

#include <nabe/abi.h>
#include <nabe/plugin.h>

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "core/config/limits.h"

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

class Directory {
 public:
  static Peer remote_row(Rank rank) { return {0, 0, 0, rank, NABE_REMOTE}; }
  // Takes a remote_row() for every rank, and only ever writes the neighbours'.
  void open(Rank me, std::span<Peer> rows, std::span<const Rank> neighbours);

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
  // Both are for one thread at a time, while nobody uses that endpoint. Its table, in which the
  // neighborhood holds other neighborhoods' segments, is given first.
  void open_segments(uint32_t endpoint, SegmentView* table);
  void set_segment(Rank rank, uint32_t endpoint, const SegmentView& view);

  // The segment that holds the range; otherwise fails `call`, saying by how much it misses.
  SegmentView require(const Target& target, const void* address, size_t bytes,
                      const char* call) const;
  [[noreturn]] void fail_range(const Target& target, const void* address, size_t bytes,
                               const char* call) const;

 private:
  struct Segments {
    SegmentView* far;               // by rank
    std::vector<SegmentView> near;  // by place in the neighborhood
  };
  SegmentView& entry(Segments& segments, Rank rank) const {
    return is_neighbour(peers_[rank]) ? segments.near[peers_[rank]._neighbour] : segments.far[rank];
  }

  Rank me_ = 0;
  Rank ranks_ = 0;
  uint32_t neighbours_ = 0;
  Peer* peers_ = nullptr;
  std::array<std::atomic<Segments*>, kMaxEndpoints> segments_ = {};
};

inline constinit Directory directory;

inline bool is_self(const Peer& peer) { return peer._job_rank == directory.me(); }

}  // namespace nabe
