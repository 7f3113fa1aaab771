// Point-to-point transfers between a group's members in different neighborhoods, matched by
// collective and round. Small data travels in its message; large data is offered, and then read,
// or else sent in pieces.
#pragma once

#include <nabe/plugin.h>

#include <memory>

#include "core/am/bytes.h"
#include "core/coll/group.h"

namespace nabe::coll {

inline constexpr uint32_t kNobody = ~uint32_t{0};

struct Withdraw {
  void operator()(nabe_net_window* window) const;
};
// Memory that a member has been offered, and may read for as long as this lives.
using Loan = std::unique_ptr<nabe_net_window, Withdraw>;

// Sends `out` to one member and receives `in` from another, at once. Either may be kNobody.
// Two members that will swap again may both give a `loan`, and keep it and `out` until that swap's
// data has come. It saves them a message each.
Task swap(Group& group, uint32_t round, uint32_t to, Bytes out, uint32_t from,
          std::span<std::byte> in, Loan* loan = nullptr);

// Shows the awaited member what this rank is in, in case it waits in something else.
void probe(const Group& group);

// Letters are kept for an address while it is open.
void open_address(uint32_t address);
// The group outlives its address.
void settle_at_address(const Group& group);
void close_address(uint32_t address);
// For the link.
void receive_letter(Rank source, Bytes bytes);
uint64_t collectives_begun(uint32_t address);

}  // namespace nabe::coll
