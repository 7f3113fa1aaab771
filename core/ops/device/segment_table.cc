#include "core/ops/device/segment_table.h"

namespace nabe::device {

std::shared_ptr<SegmentTable::Entry> SegmentTable::entry(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second;
}

// The old one goes after the lock: it may close its device, which takes the network's.
void SegmentTable::replace(const Key& key, std::shared_ptr<Entry> entry) {
  const std::lock_guard lock(mutex_);
  entries_[key].swap(entry);
}

void SegmentTable::add_own(Rank me, uint32_t endpoint, std::shared_ptr<const Mapped> mapped) {
  auto own = std::make_shared<Entry>();
  std::call_once(own->mapping, [&] { own->mapped = std::move(mapped); });
  replace({me, endpoint}, std::move(own));
}

void SegmentTable::add_neighbours(Rank owner, uint32_t endpoint, Block description) {
  const std::shared_ptr<Entry> known = entry({owner, endpoint});
  if (known && known->description.location().offset == description.location().offset) return;
  auto theirs = std::make_shared<Entry>();
  theirs->description = std::move(description);
  replace({owner, endpoint}, std::move(theirs));
}

void SegmentTable::remove(Rank owner, uint32_t endpoint) { replace({owner, endpoint}, nullptr); }

void SegmentTable::clear() {
  decltype(entries_) old;
  const std::lock_guard lock(mutex_);
  entries_.swap(old);
}

std::shared_ptr<const Mapped> SegmentTable::find(Rank owner, uint32_t endpoint) {
  const std::shared_ptr<Entry> known = entry({owner, endpoint});
  if (!known) return nullptr;
  std::call_once(known->mapping, [&] {
    known->mapped = map_described(devices_, description_in(known->description), owner);
  });
  return known->mapped;
}

}  // namespace nabe::device
