// An AM-2 message, as a Medium for the handler kAm2Handler. Its body is the payload, for a transfer
// its offset, then the envelope and the arguments; a short one fits one queue slot.
#pragma once

#include "core/transport/message.h"

namespace nabe::am2 {

enum Category : uint8_t { kShort, kMedium, kTransfer, kCategories };

// Why an endpoint does not take a message, which then returns to its sender.
enum class Objection : uint16_t { kNone, kEndpoint, kTag, kHandler, kOffset, kLength, kCongestion };

// As an endpoint's tag, these accept no request and every request.
inline constexpr uint64_t kNoTag = 0, kAnyTag = 1;

// Fixed when a translation is mapped, and sent back unchanged in a reply.
struct [[gnu::packed]] Route {
  uint64_t tag;
  uint16_t requester;  // endpoints
  uint16_t responder;
};

struct [[gnu::packed]] Envelope {
  Route route;
  // These three are the first of a message's words.
  uint8_t handler;
  Category category;
  Objection objection;
};
static_assert(sizeof(Envelope) == 4 * sizeof(am::Arg));

constexpr size_t offset_bytes(unsigned category) {
  return category == kTransfer ? sizeof(uint64_t) : 0;
}

}  // namespace nabe::am2
