// What is certain about ranks that have left the job. A wait is given up only on these facts, never
// on how long it has lasted. Each is to be asked before the last look for what is waited for.
#pragma once

#include <optional>

#include "core/segment/directory.h"
#include "pshm/message.h"

namespace nabe::departures {

// Until this is true, so is nothing below, and nothing needs asking.
bool any();
// Whether it is known, without asking it, to have left. Only some that have left are.
bool is_reported(Rank rank);

// Whether its process has ended, so that nothing serves its memory, and all that it sent is here.
bool has_ended(Rank rank);

inline constexpr uint64_t kUnknownCount = UINT64_MAX;
// Nothing, unless its program has left and all that it sent is here. Then how many collectives it
// began on the team with that address, if it is in another neighborhood and can still tell.
std::optional<uint64_t> has_left(Rank rank, uint32_t address);

// Whether it has left, and so will never take a message that finds no room now.
bool makes_no_room(const Peer& peer, pshm::Channel channel);

// This thread waits, in `call`, for what `rank` can never do. Ends the job, and returns.
void give_up(Rank rank, const char* call);

}  // namespace nabe::departures
