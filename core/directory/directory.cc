#include "core/directory/directory.h"

#include <cinttypes>
#include <cstring>

#include "core/base/fail.h"
#include "core/base/quantity.h"

namespace nabe {

Directory::Directory(Job& job) : me_(job.rank()), ranks_(job.size()), job_(job) {
  const Partition& neighborhood = job.layout().neighborhoods;
  const auto share = [&](uint64_t index) { return index * ranks_ / neighborhood.mates().size(); };
  const RankTable<Peer> shared(job, kPeerExtent);
  for (Rank rank = share(neighborhood.my_index()); rank < share(neighborhood.my_index() + 1);
       ++rank)
    shared.rows()[rank] = remote_row(rank);
}

void Directory::open() {
  peers_ = rows_.emplace(job_, kPeerExtent, pshm::Mapping::kCopy).rows().data();
  for (uint32_t place = 0; const Rank rank : job_.layout().neighborhoods.mates())
    peers_[rank]._neighbour = place++;
}

SegmentView Directory::segment(Rank rank, uint32_t endpoint) const {
  Segments* segments = endpoint < kMaxEndpoints ? segments_[endpoint].load() : nullptr;
  return segments ? entry(*segments, rank) : SegmentView{};
}

std::span<SegmentView> Directory::shared_views(uint32_t endpoint) {
  if (!segments_[endpoint]) {
    tables_.push_back({{job_, kFirstViewExtent + endpoint},
                       std::vector<SegmentView>(job_.layout().neighborhoods.mates().size())});
    segments_[endpoint] = &tables_.back();
  }
  return segments_[endpoint].load()->far.rows();
}

void Directory::set_segment(Rank rank, uint32_t endpoint, const SegmentView& view,
                            bool writes_shared) {
  shared_views(endpoint);
  if (!writes_shared && !is_neighbour(peers_[rank])) return;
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
    fail_range(target, view, address, bytes, call);
  return view;
}

void fail_range(const Target& target, const SegmentView& view, const void* address, size_t bytes,
                const char* call) {
  const Rank rank = target.peer._job_rank;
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
