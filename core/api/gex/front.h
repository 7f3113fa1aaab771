// What the GASNet fronts share: handles as core objects, and the three ways to complete a call.
#pragma once

#include <gasnetex.h>

#include "core/base/fail.h"
#include "core/runtime/context.h"

struct nabe_client {
  char* name = nullptr;
  nabe::Notes notes;
  bool threaded = false;
};

namespace nabe::gex {

inline constinit nabe_client client;
// GASNET_WAIT_BLOCK, which a program may ask for before it starts.
inline constinit std::atomic<bool> polite = false;

inline gex_Event_t to_event(Handle handle) { return reinterpret_cast<gex_Event_t>(handle.bits()); }
inline Handle to_handle(gex_Event_t event) { return Handle(reinterpret_cast<uintptr_t>(event)); }
inline gex_EP_t to_ep(Endpoint& endpoint) { return reinterpret_cast<gex_EP_t>(&endpoint); }
inline gex_Segment_t to_segment(Segment* segment) {
  return reinterpret_cast<gex_Segment_t>(segment);
}

// Each fails `call` on null.
template <class T, class H>
T& object(H* handle, const char* what, const char* call) {
  if (!handle) fail(call, "the %s is null", what);
  return *reinterpret_cast<T*>(handle);
}
inline Endpoint& endpoint_of(gex_EP_t ep, const char* call) {
  return object<Endpoint>(ep, "endpoint", call);
}

template <class T, class V>
void give(T* out, V value) {
  if (out) *out = static_cast<T>(value);
}

inline bool wants_event(const gex_Event_t* lc) { return lc > GEX_EVENT_GROUP; }
inline bool immediate(gex_Flags_t flags) { return flags & GEX_FLAG_IMMEDIATE; }

// Prints the reason, unless the program has asked for silence, and returns `code`.
int refuse(int code, const char* call, const std::string& reason);

inline void require(bool condition, const char* reason) {
  if (!condition) throw Refusal(Refusal::kBadArgument, reason);
}

// Runs `body`, turning a Refusal into its error code.
template <class Body>
int refusable(const char* call, Body&& body) {
  return guarded(call, [&] {
    try {
      body();
      return GASNET_OK;
    } catch (const Refusal& refusal) {
      return refuse(refusal.cause == Refusal::kResource ? GASNET_ERR_RESOURCE : GASNET_ERR_BAD_ARG,
                    call, refusal.what());
    }
  });
}

// Calls start(Completion), which returns false if it did nothing, and completes it as `mode` says.
// `lc` is the program's choice for the source's reuse.
template <class Start>
gex_Event_t complete(nabe_mode mode, Part part, gex_Event_t* lc, const Reason& reason,
                     Start&& start) {
  if (mode == NABE_BLOCKING) {
    Counter done = 0;
    if (!start(Completion{&done})) return GEX_EVENT_NO_OP;
    context().engine.wait_until(reason, [&] { return idle(done); });
    return GEX_EVENT_INVALID;
  }
  Event& event = mode == NABE_NB ? new_event() : implicit_event();
  const bool apart = lc == GEX_EVENT_GROUP || wants_event(lc);
  // An implicit operation has no event to give, so its source is free on return.
  const bool now = lc == GEX_EVENT_NOW || (mode == NABE_NBI && wants_event(lc));
  const bool started =
      start(Completion{&event[part], apart && !now ? &event[Part::kLocal] : nullptr, now});
  if (mode == NABE_NB && wants_event(lc)) {
    *lc = idle(event[Part::kLocal]) ? GEX_EVENT_INVALID : to_event(Handle(event, Part::kLocal));
  }
  // Programs take a null event to mean a neighbour, so a quick network must not give one.
  const bool far = started && reason.awaited != kNoRank &&
                   !is_neighbour(context().directory.peer(reason.awaited));
  const Handle handle = mode != NABE_NB ? Handle() : far ? Handle(event) : hand_out(event);
  return started ? to_event(handle) : GEX_EVENT_NO_OP;
}

// Registers a table, all of it or none. `any_shape` is for GASNet-1, whose entries do not say.
void register_handlers(std::span<gex_AM_Entry_t> table, bool any_shape);
[[noreturn]] void fail_handler_index(unsigned index, const char* call);
void check_value_size(size_t bytes, const char* call);

// Start-up, for any front that wants the GASNet calls to work too.
void start_client(const char* name, gex_Flags_t flags, bool threaded, const char* call,
                  uint32_t ranks = 0);
// Throws Refusal.
Segment* attach_segment(size_t size, const char* call);

}  // namespace nabe::gex
