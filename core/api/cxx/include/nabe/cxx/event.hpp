// Waiting. An Event must be seen to complete before it is destroyed, even one that was complete
// from the start, so a missing wait shows on one host as it would across a network.
#pragma once

#include <concepts>
#include <utility>

#include "types.hpp"

namespace nabe::inline v0 {

// Runs the handlers of messages that have arrived. Every wait does so too.
inline void poll() { gasnet_AMPoll(); }

// Polls until `done()`: it spins, then yields, then sleeps.
template <std::predicate Done>
void wait_until(Done&& done) {
  GASNET_BLOCKUNTIL(done());
}

class [[nodiscard("wait for the event")]] Event {
 public:
  // A transfer completes whatever the other ranks' programs do.
  enum class Kind : uint8_t { kNone, kTransfer, kCollective };

  Event() = default;
  // Takes over the event of a GASNet-EX call.
  explicit Event(gex_Event_t handle, Kind kind = Kind::kCollective)
      : handle_(handle), kind_(kind) {}
  Event(Event&& other) noexcept { *this = std::move(other); }
  Event& operator=(Event&& other) noexcept {
    if (this == &other) return *this;
    if (kind_ != Kind::kNone) dropped(handle_, kind_);
    kind_ = other.kind_;
    handle_ = other.release();
    return *this;
  }
  ~Event() {
    if (kind_ != Kind::kNone) [[unlikely]]
      dropped(handle_, kind_);
  }

  void wait() { gex_Event_Wait(release()); }

  // Polls once. After it has said true, the event needs no wait.
  [[nodiscard]] bool test() {
    if (handle_) poll();
    if (gex_Event_Test(handle_) != GASNET_OK) return false;
    static_cast<void>(release());
    return true;
  }

  // Leaves the waiting to the GASNet-EX calls.
  [[nodiscard]] gex_Event_t release() {
    kind_ = Kind::kNone;
    return std::exchange(handle_, GEX_EVENT_INVALID);
  }

 private:
  [[gnu::cold]] static void dropped(gex_Event_t handle, Kind kind) {
    if (std::uncaught_exceptions() == 0) {
      nabe_cxx_fail("nabe::Event",
                    "an event was dropped; call wait(), or test() until it says true");
    }
    if (kind == Kind::kTransfer) return gex_Event_Wait(handle);
    nabe_cxx_abandon("a collective's nabe::Event");
  }

  gex_Event_t handle_ = GEX_EVENT_INVALID;
  Kind kind_ = Kind::kNone;
};

}  // namespace nabe::inline v0
