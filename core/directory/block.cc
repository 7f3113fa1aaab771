#include "core/directory/block.h"

#include <atomic>

#include <atomic>

namespace nabe {
namespace {

// An extent's first page has the number of holders that have not let go.
using Holders = std::atomic<uint32_t>;
size_t header_size() { return pshm::page_size(); }

}  // namespace

struct Block::Hold {
  pshm::Region& region;
  Location location;
  pshm::Mapping shared;
  pshm::Mapping copy = {};
};

Block::Location Block::share(pshm::Region& region, size_t size, uint32_t holders) {
  const Location location = {region.allocate(header_size() + size), header_size() + size};
  *region.map(location.offset, header_size()).as<Holders>() = holders;
  return location;
}

Block::Block(pshm::Region& region, const Location& location)
    : hold_(new Hold{region, location, region.map(location.offset, location.size)}),
      data_(hold_->shared.data() + header_size()) {}

Block Block::join(pshm::Region& region, const Location& location) {
  Block block(region, location);
  ++*block.hold_->shared.as<Holders>();
  return block;
}

Block::Location Block::location() const { return hold_ ? hold_->location : Location{}; }

void Block::make_private() {
  if (!hold_) return;
  hold_->copy = hold_->region.map_copy(hold_->location.offset, hold_->location.size);
  data_ = hold_->copy.data() + header_size();
}

void Block::discard() const {
  if (hold_) pshm::discard(data_, hold_->location.size - header_size());
}

void Block::LetGo::operator()(Hold* hold) const {
  const std::unique_ptr<Hold> held(hold);
  if (--*held->shared.as<Holders>() == 0 && pshm::discard(held->shared.data(), held->location.size))
    held->region.release(held->location.offset, held->location.size);
}

}  // namespace nabe
