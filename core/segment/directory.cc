#include "core/segment/directory.h"

#include <cinttypes>
#include <cstdlib>

#include "core/config/quantity.h"
#include "core/job/fail.h"

namespace nabe {

void Directory::open(Rank me, std::span<Peer> rows, std::span<const Rank> neighbours) {
  me_ = me;
  ranks_ = rows.size();
  peers_ = rows.data();
  for (uint32_t i = 0; i < neighbours.size(); ++i) peers_[neighbours[i]]._neighbour = i;
}

Peer Directory::row(Rank rank, uint32_t endpoint) const {
  const SegmentView view = segment(rank, endpoint);
  if (!view.local) return {0, 0, 0, rank, peers_[rank]._neighbour};
  return {view.base, view.size, reinterpret_cast<uintptr_t>(view.local) - view.base, rank,
          peers_[rank]._neighbour};
}

SegmentView Directory::segment(Rank rank, uint32_t endpoint) const {
  const SegmentView* table = endpoint < kMaxEndpoints ? segments_[endpoint].load() : nullptr;
  return table ? table[rank] : SegmentView{};
}

void Directory::set_segment(Rank rank, uint32_t endpoint, const SegmentView& view) {
  // Unlike new, calloc leaves a large table's pages unbacked.
  if (!segments_[endpoint])
    segments_[endpoint] = static_cast<SegmentView*>(calloc(ranks_, sizeof view));
  if (!segments_[endpoint]) throw std::bad_alloc();
  segments_[endpoint][rank] = view;
  if (endpoint == 0) refresh(peers_[rank], 0);
}

void Directory::adopt_segments(SegmentView* table, std::span<const Rank> neighbours) {
  free(segments_[0].exchange(table));
  for (const Rank rank : neighbours) refresh(peers_[rank], 0);
}

void Directory::refresh(Peer& copy, uint32_t endpoint) const {
  const Peer fresh = row(copy._job_rank, endpoint);
  if (copy._base == fresh._base && copy._shift == fresh._shift && copy._mapped == fresh._mapped)
    return;
  copy._base = fresh._base;
  copy._shift = fresh._shift;
  copy._mapped = fresh._mapped;
}

SegmentView Directory::require(const Target& target, const void* address, size_t bytes,
                               const char* call) const {
  const SegmentView view = segment(target.peer._job_rank, target.endpoint);
  if (view.size == 0 || !view.holds(reinterpret_cast<uintptr_t>(address), bytes)) [[unlikely]]
    fail_range(target, address, bytes, call);
  return view;
}

void Directory::fail_range(const Target& target, const void* address, size_t bytes,
                           const char* call) const {
  const Rank rank = target.peer._job_rank;
  const SegmentView view = segment(rank, target.endpoint);
  const auto start = reinterpret_cast<uintptr_t>(address);
  const std::string owner = target.endpoint == 0
                                ? format_text("rank %u", rank)
                                : format_text("endpoint %u of rank %u", target.endpoint, rank);
  if (view.size == 0) {
    fail(call, "%s has no segment; attach or publish one first", owner.c_str());
  }
  std::string miss = "lie outside";
  if (start < view.base && view.base - start <= view.size) {
    miss = "start " + format_bytes(view.base - start) + " before";
  } else if (view.holds(start, 0)) {
    miss = "end " + format_bytes(bytes - (view.base + view.size - start)) + " past";
  }
  fail(call, "%zu bytes at 0x%" PRIxPTR " %s %s's segment [0x%" PRIxPTR ", +%s)", bytes, start,
       miss.c_str(), owner.c_str(), view.base, format_bytes(view.size).c_str());
}

}  // namespace nabe
