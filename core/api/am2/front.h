// AM-2's handles, as the core's bundles and endpoints.
#pragma once

#include <amudp.h>

#include "core/runtime/context.h"

namespace nabe::am2 {

static_assert(AMUDP_MAX_SHORT == am::kMaxArgs && AMUDP_MAX_LONG == AMUDP_MAX_MEDIUM &&
              AMUDP_MAX_MEDIUM <= am::kMaxMedium && AM_NONE == kNoTag && AM_ALL == kAnyTag &&
              amudp_Short == +kShort && amudp_Long == +kTransfer);

struct Translation {
  Route route = {};
  const Peer* peer = nullptr;  // null while unused

  en_t name() const { return {peer->_job_rank, route.responder}; }
};

}  // namespace nabe::am2

struct amudp_eb : nabe::am2::Bundle {
  int event_mask = AM_NOEVENTS;
};

struct amudp_ep : nabe::am2::Endpoint {
  std::vector<nabe::am2::Translation> translations{AMUDP_INIT_NUMTRANSLATIONS};
  uint64_t returned = 0;
};

namespace nabe::am2 {

inline ep_t endpoint_of(const Token& token) { return static_cast<ep_t>(token.endpoint); }
inline en_t source_of(const Token& token) {
  return {token.core.tag.source(), token.source_endpoint()};
}

inline bool in_handler() {
  return this_thread.restrictions & (ThreadState::kInRequest | ThreadState::kInReply);
}

// Prints the reason, unless the program has asked for silence, and returns `code`.
[[gnu::cold]] int refuse(int code, const char* call, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

// Whether no pointer is null; if one is, says so.
template <class... Pointers>
bool given(const char* call, Pointers... pointers) {
  return (pointers && ...) || !refuse(AM_ERR_BAD_ARG, call, "a handle or a pointer is null");
}

// Null, having said why, unless the translation is in use.
Translation* mapped(ep_t ep, int64_t index, const char* call);

// AM_Init. If no launcher has started the job, it starts `ranks` (zero: as the setting says).
int initialize(const char* call, uint32_t ranks);
// Runs handler 0 for a message that has come back.
void on_returned(Token& token);

}  // namespace nabe::am2
