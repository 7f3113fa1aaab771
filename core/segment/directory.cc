#include "core/segment/directory.h"

#include <cinttypes>
#include <cstring>

#include "core/config/per_job.h"
#include "core/config/quantity.h"
#include "core/job/fail.h"

namespace nabe {

void Directory::open(Rank me, std::span<Peer> rows, std::span<const Rank> neighbours) {
  me_ = me;
  ranks_ = rows.size();
  neighbours_ = neighbours.size();
  peers_ = rows.data();
  for (uint32_t i = 0; i < neighbours.size(); ++i) peers_[neighbours[i]]._neighbour = i;
}

SegmentView Directory::segment(Rank rank, uint32_t endpoint) const {
  Segments* segments = endpoint < kMaxEndpoints ? segments_[endpoint].load() : nullptr;
  return segments ? entry(*segments, rank) : SegmentView{};
}

void Directory::open_segments(uint32_t endpoint, SegmentView* table) {
  segments_[endpoint] = &keep_for_job(Segments{table, std::vector<SegmentView>(neighbours_)});
}

void Directory::set_segment(Rank rank, uint32_t endpoint, const SegmentView& view) {
  // Neighbours outside the team that publishes it again may be using it.
  SegmentView& known = entry(*segments_[endpoint], rank);
  if (std::memcmp(&known, &view, sizeof view) != 0) known = view;
  if (endpoint == 0) refresh(peers_[rank], 0);
}

void Directory::refresh(Peer& copy, uint32_t endpoint) const {
  const auto update = [](auto& field, auto value) {
    if (field != value) field = value;
  };
  SegmentView view = segment(copy._job_rank, endpoint);
  if (!view.local) view = {};
  update(copy._neighbour, peers_[copy._job_rank]._neighbour);
  update(copy._base, view.base);
  update(copy._shift, reinterpret_cast<uintptr_t>(view.local) - view.base);
  update(copy._mapped, view.size);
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
  fail(call, "%zu bytes at 0x%" PRIxPTR " %s %s's %ssegment [0x%" PRIxPTR ", +%s)", bytes, start,
       miss.c_str(), owner.c_str(), view.on_device() ? "device " : "", view.base,
       format_bytes(view.size).c_str());
}

}  // namespace nabe
