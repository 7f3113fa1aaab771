// Asks a rank to work on its own segment, where that is not mapped here. The rank does so whether
// or not its program polls, and runs no handler for it.
#pragma once

#include <functional>

#include "core/am/room.h"
#include "core/link/link.h"
#include "core/rma/servers.h"

namespace nabe::rma {

struct RemoteOperation {
  Service service;
  size_t answer_size = 0;
  Counter* done = nullptr;
  std::function<void(Bytes answer)> take = {};  // runs on any thread, before `done` falls
};

// A larger read or write takes several remote operations, and all but the first may wait for room.
inline constexpr size_t kMostPerOperation = kMaxService - sizeof(FullRun) - sizeof(uint64_t);

// Each returns false only if it was immediate and found no room. What it sends may be reused on
// return.
bool ask(const Target& target, link::Body request, RemoteOperation operation, const Reason& reason,
         bool immediate);
inline bool ask(const Target& target, link::Body request, RemoteOperation operation,
                const am::SendOptions& options) {
  return ask(target, request, std::move(operation), {options.call, target.peer._job_rank},
             options.immediate);
}
bool ask_to_write(const Target& target, void* to, Bytes data, Counter& done, const Reason& reason,
                  bool immediate);
bool ask_to_read(const Target& target, const void* from, std::span<std::byte> data, Counter& done,
                 const Reason& reason, bool immediate);

// Gives the link its part.
void open_services(link::Receiver& receiver);
// Before the first remote operation to a neighbour, and from one. Calls must not overlap. Both
// throw.
void open_neighbour_services();
void serve_neighbours();

}  // namespace nabe::rma
