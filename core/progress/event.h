// Events: counts of what an operation, an access region or a thread still has in flight.
// A handle names an event, one part of it, and its generation, so a second wait is caught.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/base/observed.h"

namespace nabe {

// Operations in flight. Whoever finishes one subtracts with release, which pairs with idle().
using Counter = std::atomic<uint32_t>;
inline bool idle(const Counter& counter) { return counter.load(std::memory_order_acquire) == 0; }

enum class Part : uint8_t { kWhole, kGet, kPut, kSend, kLocal, kAtomic };
inline constexpr unsigned kParts = 6;

// A set of parts, one bit each.
using Parts = uint32_t;
constexpr Parts bit(Part part) { return 1U << static_cast<unsigned>(part); }
inline constexpr Parts kAllParts = (1U << kParts) - 1;

struct alignas(64) Event {
  Counter& operator[](Part part) { return counters[static_cast<unsigned>(part)]; }
  bool done(Parts parts = kAllParts) const {
    bool all = true;
    for (unsigned i = 0; i < kParts; ++i) all &= !(parts >> i & 1) || idle(counters[i]);
    return all;
  }

  std::array<Counter, kParts> counters = {};
  Observed<uint16_t> generation;
  Observed<bool> awaited;  // the program has tested it, or waited for it
  Event* next = nullptr;
};

// Zero is an operation that has completed.
class Handle {
 public:
  constexpr explicit Handle(uintptr_t bits = 0) : bits_(bits) {}
  explicit Handle(const Event& event, Part part = Part::kWhole)
      : bits_(uintptr_t{event.generation} << kGenerationShift |
              reinterpret_cast<uintptr_t>(&event) | static_cast<unsigned>(part)) {}

  uintptr_t bits() const { return bits_; }
  Part part() const { return static_cast<Part>(bits_ % alignof(Event)); }
  Parts parts() const { return part() == Part::kWhole ? kAllParts : bit(part()); }
  // Fails `call` unless the handle is live.
  Event& event(const char* call) const {
    if (!address() || stale()) [[unlikely]]
      fail_dead(call);
    return *address();
  }
  // A part is done once its whole has been waited for.
  bool outlived_root() const { return part() != Part::kWhole && address() && stale(); }

 private:
  static constexpr unsigned kGenerationShift = 48;
  Event* address() const {
    return reinterpret_cast<Event*>(bits_ & ((uintptr_t{1} << kGenerationShift) - alignof(Event)));
  }
  bool stale() const { return address()->generation != bits_ >> kGenerationShift; }

  [[noreturn]] void fail_dead(const char* call) const;

  uintptr_t bits_;
};

Event& new_event();
void recycle(Event& event);
// The event's handle; or, if it is done already, recycles it and gives zero.
Handle hand_out(Event& event);

// Whether the event or part is done; a whole event is then recycled. Does not poll.
bool test(Handle handle, const char* call);

// Where this thread's implicit operations count: its access region, if one is open.
Event& implicit_event();
bool test_implicit(Parts parts, const char* call);
void begin_access_region(const char* call);
Handle end_access_region(const char* call);

// How the starter of a transfer learns of its progress.
struct Completion {
  Counter* done = nullptr;
  Counter* local = nullptr;  // for the source's reuse, if that is wanted apart
  bool local_now = false;    // the source may be reused on return
};

// Both take null.
inline void raise(Counter* counter) {
  if (counter) ++*counter;
}
inline void lower(Counter* counter) {
  if (counter) counter->fetch_sub(1, std::memory_order_release);
}

}  // namespace nabe
