#include <bit>

#include "core/api/gex/front.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

static_assert(GEX_EC_GET == bit(Part::kGet) && GEX_EC_PUT == bit(Part::kPut) &&
              GEX_EC_AM == bit(Part::kSend) && GEX_EC_LC == bit(Part::kLocal) &&
              GEX_EC_RMW == bit(Part::kAtomic));

int readiness(bool ready) { return ready ? GASNET_OK : GASNET_ERR_NOT_READY; }

// GASNet does not tell the two kinds of local completion apart, so programs may mix them up.
Parts parts_of(gex_EC_t categories) {
  constexpr Parts kLocal = GEX_EC_AM | GEX_EC_LC;
  return (categories & kAllParts) | (categories & kLocal ? kLocal : 0);
}

struct Tally {
  size_t finished = 0;
  size_t left = 0;

  bool some() const { return finished != 0 || left == 0; }
  bool all() const { return left == 0; }
};

// Clears the events that are done.
Tally sweep(std::span<gex_Event_t> events, const char* call) {
  Tally tally;
  for (gex_Event_t& event : events) {
    if (!event) continue;
    if (test(to_handle(event), call)) event = GEX_EVENT_INVALID;
    ++(event ? tally.left : tally.finished);
  }
  return tally;
}

}  // namespace

int nabe_poll() {
  enter("gasnet_AMPoll");
  context().engine.poll_fully();
  return GASNET_OK;
}

void nabe_pause(nabe_wait_t* wait) {
  static_assert(sizeof(Wait) <= sizeof *wait);
  static constexpr Reason kReason = {.call = "GASNET_BLOCKUNTIL", .announced = false};
  enter(kReason.call);
  context().engine.pause(*reinterpret_cast<Wait*>(wait), kReason);
}

int gasnet_set_waitmode(int mode) {
  if (mode < GASNET_WAIT_SPIN || mode > GASNET_WAIT_SPINBLOCK) {
    return refuse(GASNET_ERR_BAD_ARG, __func__, format_text("%d is no GASNET_WAIT_ mode", mode));
  }
  polite = mode == GASNET_WAIT_BLOCK;
  if (has_started()) context().engine.policy().set_polite(polite);
  return GASNET_OK;
}

int nabe_event_test(gex_Event_t event) {
  return readiness(test(to_handle(event), "gex_Event_Test"));
}

void nabe_event_wait(gex_Event_t event) {
  static constexpr Reason kReason = {"gex_Event_Wait"};
  context().engine.wait_for(to_handle(event), kReason);
}

int gex_Event_TestSome(gex_Event_t* events, size_t count, gex_Flags_t /*flags*/) {
  return readiness(sweep({events, count}, __func__).some());
}

int gex_Event_TestAll(gex_Event_t* events, size_t count, gex_Flags_t /*flags*/) {
  return readiness(sweep({events, count}, __func__).all());
}

void gex_Event_WaitSome(gex_Event_t* events, size_t count, gex_Flags_t /*flags*/) {
  enter(__func__);
  context().engine.wait_until({__func__},
                              [&, call = __func__] { return sweep({events, count}, call).some(); });
}

void gex_Event_WaitAll(gex_Event_t* events, size_t count, gex_Flags_t /*flags*/) {
  for (gex_Event_t& event : std::span(events, count))
    context().engine.wait_for(to_handle(std::exchange(event, nullptr)), {__func__});
}

gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category) {
  if (!std::has_single_bit(category) || !(category & kAllParts & ~bit(Part::kWhole))) {
    fail(__func__, "%#x is not one GEX_EC_ category", category);
  }
  if (!root) return GEX_EVENT_INVALID;
  return to_event(
      Handle(to_handle(root).event(__func__), static_cast<Part>(std::countr_zero(category))));
}

int gex_NBI_Test(gex_EC_t categories, gex_Flags_t /*flags*/) {
  return readiness(test_implicit(parts_of(categories), __func__));
}

void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t /*flags*/) {
  enter(__func__);
  context().engine.wait_until(
      {__func__}, [&, call = __func__] { return test_implicit(parts_of(categories), call); });
}

void gex_NBI_BeginAccessRegion(gex_Flags_t /*flags*/) { begin_access_region(__func__); }
gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t /*flags*/) {
  return to_event(end_access_region(__func__));
}
