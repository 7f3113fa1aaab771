#include "core/progress/observer.h"

#include <ctime>

namespace nabe {
namespace {

using namespace std::chrono_literals;

// The most that an empty poll takes, with its yield. Slower polling has computation in between.
constexpr auto kPollTime = 5us;

Clock::duration process_cpu_time() {
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Activity Observer::observe(const std::optional<StalledCollective>& collective) {
  Activity activity;
  activity.seen = Clock::now();
  uint64_t moves = 0;
  uint64_t idle_polls = 0;
  const char* call = nullptr;
  std::map<const ThreadState*, Seen> seen;
  for_each_thread([&](const ThreadState& thread) {
    activity.messages_sent += thread.messages_sent;
    activity.bytes_sent += thread.bytes_sent;
    activity.messages_handled += thread.messages_handled;
    activity.bytes_handled += thread.bytes_handled;
    activity.stalls += thread.stalls;
    moves += thread.useful_polls + thread.messages_sent;
    if (!thread.shown) return;  // it is the sum of those that have ended
    const uint64_t polls = std::atomic_ref(thread.shown->_idle_polls).load();
    const Seen before = seen_[&thread];
    const Seen now = seen[&thread] = {polls, thread.long_rests};
    if (thread.belongs_to_library) return;
    idle_polls += now.idle_polls - std::min(now.idle_polls, before.idle_polls);
    const Clock::time_point since{std::chrono::nanoseconds(thread.waiting_since)};
    if (now.long_rests != before.long_rests && (!call || since < activity.since)) {
      call = thread.call;
      activity.since = since;
      activity.awaited = thread.awaited;
    }
  });
  seen_ = std::move(seen);

  const bool moved = std::exchange(moves_, moves) != moves;
  if (moved) moved_at_ = activity.seen;
  const Clock::duration elapsed = activity.seen - std::exchange(observed_at_, activity.seen);
  const Clock::duration cpu_before = std::exchange(cpu_time_, process_cpu_time());
  const bool only_waits = cpu_time_ - cpu_before < elapsed / 10 + idle_polls * kPollTime;
  if (!call && !moved && only_waits && idle_polls != 0) {
    call = "a polling loop";
    activity.since = moved_at_;
  }
  if (call && collective) {
    call = collective->kind;
    activity.team = collective->team;
    activity.team_size = collective->team_size;
    activity.awaited = collective->awaited;
  }
  if (call) activity.call = FixedText<40>(call);
  return activity;
}

}  // namespace nabe
