// The neighborhood's device segments, by rank and endpoint. A neighbour's is mapped on first use,
// so a rank pays nothing for those that it never touches. Any thread may call.
#pragma once

#include <map>

#include "core/ops/device/segment.h"

namespace nabe::device {

class SegmentTable {
 public:
  explicit SegmentTable(Devices& devices) : devices_(devices) {}

  void add_own(Rank me, uint32_t endpoint, std::shared_ptr<const Mapped> mapped);
  // The owner holds the block until this has returned.
  void add_neighbours(Rank owner, uint32_t endpoint, Block description);
  // Also unmaps a neighbour's.
  void remove(Rank owner, uint32_t endpoint);
  void clear();

  // Null if there is none, or if it cannot be mapped. For this rank's own it takes only a short
  // lock, so the caller may hold the network's.
  std::shared_ptr<const Mapped> find(Rank owner, uint32_t endpoint);

 private:
  struct Entry {
    Block description;  // empty for this rank's own
    std::once_flag mapping;
    std::shared_ptr<const Mapped> mapped;
  };
  using Key = std::pair<Rank, uint32_t>;

  std::shared_ptr<Entry> entry(const Key& key);
  void replace(const Key& key, std::shared_ptr<Entry> entry);

  Devices& devices_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Entry>> entries_;
};

}  // namespace nabe::device
