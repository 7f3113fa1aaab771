// The memory of a neighborhood's attached segments: one extent, which every member maps whole.
#pragma once

#include <map>

#include "core/directory/directory.h"
#include "pshm/message.h"

namespace nabe {

class AttachedSegments {
 public:
  // `sizes` are by rank. This rank's own segment is mapped a second time, apart, so that an overrun
  // faults instead of reaching a neighbour. That is at `address` if it is free. Throws.
  AttachedSegments(Job& job, std::span<const uint64_t> sizes, uintptr_t address)
      : region_(job.region()) {
    for (const Rank rank : job.layout().neighborhoods.mates()) {
      if (sizes[rank] != 0) offsets_[rank] = total_;
      total_ += pshm::round_up(sizes[rank] + 1, pshm::page_size());
    }
    extent_ = region_.named(kSegmentExtent, total_);
    all_ = region_.map(extent_, total_);
    if ((own_size_ = sizes[job.rank()]) == 0) return;
    own_offset_ = offsets_.extract(job.rank()).mapped();
    own_ = region_.map(extent_ + own_offset_, own_size_, address);
  }

  std::span<std::byte> own() const { return {own_.data(), own_size_}; }

  // Tells the directory where the neighbours' segments are here. `views` are by rank.
  void enter_in(Directory& directory, std::span<const SegmentView> views) const {
    for (const auto& [rank, offset] : offsets_)
      directory.set_segment(
          rank, 0, {views[rank].base, views[rank].size, views[rank].key, all_.data() + offset});
  }

  // These three are for mapping a part again: where a range lies in the extent, if it does.
  std::optional<size_t> offset_of(std::span<const std::byte> range) const {
    const auto address = reinterpret_cast<uintptr_t>(range.data());
    const SegmentView own = {reinterpret_cast<uintptr_t>(own_.data()), own_size_};
    const SegmentView all = {reinterpret_cast<uintptr_t>(all_.data()), total_};
    if (own.holds(address, range.size())) return own_offset_ + (address - own.base);
    return all.holds(address, range.size()) ? std::optional(address - all.base) : std::nullopt;
  }
  size_t size() const { return total_; }
  pshm::Mapping map(size_t offset, size_t size) const {
    return region_.map(extent_ + offset, size);
  }

 private:
  pshm::Region& region_;
  std::map<Rank, size_t> offsets_;  // of the neighbours' segments
  uint64_t extent_ = 0;
  size_t total_ = 0, own_offset_ = 0, own_size_ = 0;
  pshm::Mapping all_, own_;
};

}  // namespace nabe
