#include "core/job/block.h"

#include <atomic>

#include "core/job/fail.h"
#include "core/job/job.h"
#include "pshm/message.h"

namespace nabe {
namespace {

// An extent starts with the number of holders that have not let go.
using Holders = std::atomic<uint32_t>;
constexpr size_t kHeader = pshm::kLine;

}  // namespace

struct Block::Hold {
  Ticket ticket;
  pshm::Mapping shared;
  pshm::Mapping copy = {};
};

Block::Ticket Block::share(size_t size, uint32_t holders) {
  const Ticket ticket = {job().region().allocate(kHeader + size), kHeader + size};
  *job().region().map(ticket.offset, kHeader).as<Holders>() = holders;
  return ticket;
}

Block::Block(const Ticket& ticket)
    : hold_(new Hold{ticket, job().region().map(ticket.offset, ticket.size)}),
      data_(hold_->shared.data() + kHeader) {}

void Block::make_private() {
  if (!hold_) return;
  hold_->copy = job().region().map_copy(hold_->ticket.offset, hold_->ticket.size);
  data_ = hold_->copy.data() + kHeader;
}

void Block::LetGo::operator()(Hold* hold) const {
  const std::unique_ptr<Hold> held(hold);
  if (--*held->shared.as<Holders>() == 0)
    guarded(nullptr, [&] { job().region().discard(held->ticket.offset, held->ticket.size); });
}

}  // namespace nabe
