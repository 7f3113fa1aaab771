// The neighborhood's device segments, by rank and endpoint. A neighbour's is mapped on first use,
// so a rank pays nothing for those that it never touches. Any thread may call.
#pragma once

#include <map>

#include "core/ops/device/segment.h"

namespace nabe::device {

class SegmentTable {
 public:
  explicit SegmentTable(Devices& devices) : devices_(devices) {}

  void add_own(Rank me, uint32_t endpoint, std::shared_ptr<const Mapped> mapped) {
    auto own = std::make_shared<Entry>();
    std::call_once(own->mapping, [&] { own->mapped = std::move(mapped); });
    replace({me, endpoint}, std::move(own));
  }
  // The owner holds the block until this has returned.
  void add_neighbours(Rank owner, uint32_t endpoint, Block description) {
    const std::shared_ptr<Entry> known = entry({owner, endpoint});
    if (known && known->description.location().offset == description.location().offset) return;
    auto theirs = std::make_shared<Entry>();
    theirs->description = std::move(description);
    replace({owner, endpoint}, std::move(theirs));
  }
  // Also unmaps a neighbour's.
  void remove(Rank owner, uint32_t endpoint) { replace({owner, endpoint}, nullptr); }
  void clear() {
    decltype(entries_) old;
    const std::lock_guard lock(mutex_);
    entries_.swap(old);
  }

  // Null if there is none, or if it cannot be mapped. For this rank's own it takes only a short
  // lock, so the caller may hold the network's.
  std::shared_ptr<const Mapped> find(Rank owner, uint32_t endpoint) {
    const std::shared_ptr<Entry> known = entry({owner, endpoint});
    if (!known) return nullptr;
    std::call_once(known->mapping, [&] {
      known->mapped = map_described(devices_, description_in(known->description), owner);
    });
    return known->mapped;
  }

 private:
  struct Entry {
    Block description;  // empty for this rank's own
    std::once_flag mapping;
    std::shared_ptr<const Mapped> mapped;
  };
  using Key = std::pair<Rank, uint32_t>;

  std::shared_ptr<Entry> entry(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second;
  }
  // The old one goes after the lock: it may close its device, which takes the network's.
  void replace(const Key& key, std::shared_ptr<Entry> entry) {
    const std::lock_guard lock(mutex_);
    entries_[key].swap(entry);
  }

  Devices& devices_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Entry>> entries_;
};

}  // namespace nabe::device
