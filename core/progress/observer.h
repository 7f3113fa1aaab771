// Turns the threads' counters into a rank's activity, on the watcher's thread.
// The paths that it reports on only count; they never touch shared state for it.
#pragma once

#include <map>
#include <optional>

#include "core/launch/host/host_state.h"
#include "core/progress/thread.h"

namespace nabe {

// A collective that has not moved since the last audit.
struct StalledCollective {
  const char* kind;
  uint32_t team;
  uint32_t team_size;
  Rank awaited;
};

class Observer {
 public:
  Activity observe(const std::optional<StalledCollective>& collective);

 private:
  struct Seen {
    uint64_t idle_polls = 0;
    uint64_t long_rests = 0;
  };

  std::map<const ThreadState*, Seen> seen_;
  uint64_t moves_ = 0;
  Clock::time_point moved_at_ = Clock::now();
  Clock::time_point observed_at_ = moved_at_;
  Clock::duration cpu_time_{};
};

}  // namespace nabe
