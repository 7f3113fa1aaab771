// What a rank does to its own device segment, for a peer that cannot reach it directly. Small
// requests are served on arrival. A large one is a relay: this rank moves the data between the
// peer's window and the device, through pinned buffers, and answers when that is done.
#pragma once

#include "core/link/link.h"
#include "core/rma/servers.h"

namespace nabe::rma {

enum class Outcome { kRefused, kServed, kStarted };

// `answer_later` is called, on any thread, only if the outcome is kStarted.
Outcome serve_device(Rank source, uint32_t endpoint, Service service, Bytes request,
                     std::vector<std::byte>& answer, std::function<void()> answer_later);

// Starts a write to a place, or a read from it, unless the network has no room.
bool try_network(bool writes, const link::Place& place, std::span<std::byte> local,
                 const Completion& completion);

}  // namespace nabe::rma
