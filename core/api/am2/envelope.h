// An AM-2 message, as a Medium for the core's handler kAm2Handler. Its body is the payload, for a
// transfer its offset, then the envelope and the arguments; a short one fits one queue slot.
#pragma once

#include <amudp.h>

#include "core/am/message.h"

namespace nabe::am2 {

// Fixed when a translation is mapped, and sent back unchanged in a reply.
struct [[gnu::packed]] Route {
  tag_t tag;
  uint16_t requester;  // endpoints
  uint16_t responder;
};

struct [[gnu::packed]] Envelope {
  Route route;
  // The first word of nabe_am2_request().
  handler_t handler;
  uint8_t category;
  uint16_t status;  // why the message has been returned, or zero
};

static_assert(sizeof(Envelope) == 4 * sizeof(am::Arg) && AMUDP_MAX_SHORT == am::kMaxArgs &&
              AMUDP_MAX_LONG == AMUDP_MAX_MEDIUM && AMUDP_MAX_MEDIUM <= am::kMaxMedium);

constexpr size_t offset_bytes(unsigned category) {
  return category == amudp_Long ? sizeof(uint64_t) : 0;
}

}  // namespace nabe::am2
