// AM-2's bundles, endpoints and tokens. All of a process's endpoints share its one mailbox, so a
// message waits in its endpoint's pool whenever another bundle, or none, is being polled.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "core/am/send.h"
#include "core/api/am2/envelope.h"

namespace nabe::am2 {

struct Translation {
  Route route = {};
  const Peer* peer = nullptr;  // null while unused

  en_t name() const { return {peer->_job_rank, route.responder}; }
};

struct Traffic {
  uint64_t sent = 0;
  uint64_t bytes_sent = 0;
  uint64_t received = 0;
};

// A message that has been accepted. A transfer's data is already in the segment.
struct Held {
  am::Tag tag;
  std::vector<std::byte> body;
  void* landed;
  size_t size;
};

// What a handler is given.
struct Token {
  am::Token core;
  ep_t endpoint;
  const Envelope* envelope;

  bool on_request_channel() const { return core.tag.traits() & am::kRequest; }
  bool returned() const { return envelope->status != 0; }
  // A returned message comes back on the other channel.
  bool is_request() const { return on_request_channel() != returned(); }
  en_t source() const {
    return {core.tag.source(),
            on_request_channel() ? envelope->route.requester : envelope->route.responder};
  }
};

}  // namespace nabe::am2

struct amudp_eb {
  std::vector<ep_t> endpoints;
  int event_mask = AM_NOEVENTS;
};

struct amudp_ep {
  eb_t bundle = nullptr;
  tag_t tag = AM_NONE;
  uint16_t id = 0;
  std::vector<nabe::am2::Translation> translations{AMUDP_INIT_NUMTRANSLATIONS};
  nabe::SegmentView segment;  // a null base with the largest size makes offsets addresses
  std::array<std::array<nabe::am2::Traffic, amudp_NumCategories>, nabe::pshm::kChannels> traffic;
  uint64_t returned = 0;
  std::deque<nabe::am2::Held> pool;
  size_t pool_bytes = 0;
  std::array<amudp_handler_fn_t, AMUDP_MAX_NUMHANDLERS> handlers = {};
};

namespace nabe::am2 {

// By id. Zero is never used, so a name of zeros is nobody's.
inline constinit std::array<ep_t, size_t{1} << 16> endpoints = {};
// The bundle whose handlers a poll may run.
inline constinit eb_t served = nullptr;
// How many messages all pools hold.
inline constinit size_t pooled = 0;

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
void register_with_core();

// Lets polls run this bundle's handlers, and runs those that wait in its pools.
void serve(eb_t bundle, const char* call);

}  // namespace nabe::am2
