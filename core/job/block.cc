#include "core/job/block.h"

#include <atomic>

#include "core/job/job.h"

namespace nabe {
namespace {

// An extent's first page has the number of holders that have not let go.
using Holders = std::atomic<uint32_t>;
size_t header_size() { return pshm::page_size(); }

}  // namespace

struct Block::Hold {
  Ticket ticket;
  pshm::Mapping shared;
  pshm::Mapping copy = {};
};

Block::Ticket Block::share(size_t size, uint32_t holders) {
  const Ticket ticket = {job().region().allocate(header_size() + size), header_size() + size};
  *job().region().map(ticket.offset, header_size()).as<Holders>() = holders;
  return ticket;
}

Block::Block(const Ticket& ticket)
    : hold_(new Hold{ticket, job().region().map(ticket.offset, ticket.size)}),
      data_(hold_->shared.data() + header_size()) {}

Block Block::join(const Ticket& ticket) {
  Block block(ticket);
  ++*block.hold_->shared.as<Holders>();
  return block;
}

Block::Ticket Block::ticket() const { return hold_ ? hold_->ticket : Ticket{}; }

void Block::make_private() {
  if (!hold_) return;
  hold_->copy = job().region().map_copy(hold_->ticket.offset, hold_->ticket.size);
  data_ = hold_->copy.data() + header_size();
}

void Block::discard() const {
  if (hold_) pshm::discard(data_, hold_->ticket.size - header_size());
}

void Block::LetGo::operator()(Hold* hold) const {
  const std::unique_ptr<Hold> held(hold);
  if (--*held->shared.as<Holders>() == 0 && pshm::discard(held->shared.data(), held->ticket.size))
    job().region().release(held->ticket.offset, held->ticket.size);
}

}  // namespace nabe
