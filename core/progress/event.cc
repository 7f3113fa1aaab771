#include "core/progress/event.h"

#include <cinttypes>

#include "core/base/fail.h"
#include "core/base/handle_pool.h"
#include "core/progress/thread.h"

namespace nabe {
namespace {

// A thread that only waits for others' events passes them on beyond this.
constexpr unsigned kMostSpare = 256;

struct ThreadEvents {
  Event* spare = nullptr;
  unsigned spare_count = 0;
  bool cleans_up = false;
  Event* implicit = nullptr;
  Event* region = nullptr;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadEvents mine;

void clean_up_at_exit() {
  mine.cleans_up = true;
  at_thread_exit([] {
    while (mine.spare) HandlePool<Event>::give_back(*std::exchange(mine.spare, mine.spare->next));
    if (mine.implicit && mine.implicit->done()) HandlePool<Event>::give_back(*mine.implicit);
    mine = {};
  });
}

}  // namespace

void Handle::fail_dead(const char* call) const {
  if (address()) fail(call, "event 0x%" PRIxPTR " has already been waited for", bits_);
  fail(call, "0x%" PRIxPTR " is no event; GEX_EVENT_NO_OP means that nothing was started", bits_);
}

void recycle(Event& event) {
  event.generation += 1;
  if (!mine.cleans_up) [[unlikely]]
    clean_up_at_exit();
  if (mine.spare_count == kMostSpare) [[unlikely]]
    return HandlePool<Event>::give_back(event);
  event.next = std::exchange(mine.spare, &event);
  ++mine.spare_count;
}

Event& new_event() {
  if (mine.spare) [[likely]] {
    --mine.spare_count;
    return *std::exchange(mine.spare, mine.spare->next);
  }
  if (!mine.cleans_up) clean_up_at_exit();
  return HandlePool<Event>::take();
}

Handle hand_out(Event& event) {
  if (!event.done()) return Handle(event);
  recycle(event);
  return Handle();
}

bool test(Handle handle, const char* call) {
  if (handle.bits() == 0 || handle.outlived_root()) return true;
  Event& event = handle.event(call);
  if (!event.done(handle.parts())) {
    event.awaited = true;
    return false;
  }
  if (handle.part() == Part::kWhole) recycle(event);
  return true;
}

Event& implicit_event() {
  if (mine.region) return *mine.region;
  if (!mine.implicit) mine.implicit = &new_event();
  return *mine.implicit;
}

bool test_implicit(Parts parts, const char* call) {
  if (mine.region) [[unlikely]]
    fail(call, "not allowed inside an access region");
  return !mine.implicit || mine.implicit->done(parts);
}

void begin_access_region(const char* call) {
  if (mine.region) fail(call, "this thread is already in an access region; they do not nest");
  mine.region = &new_event();
}

Handle end_access_region(const char* call) {
  if (!mine.region) fail(call, "this thread is not in an access region");
  return hand_out(*std::exchange(mine.region, nullptr));
}

}  // namespace nabe
