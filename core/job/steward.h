// Does a supervisor's watching for a neighborhood that has none, on its first rank's watcher:
// notices members that die, keeps the lifeline, and answers `nabe status`.
#pragma once

#include <atomic>
#include <memory>

#include "core/job/census.h"
#include "core/job/coroner.h"
#include "core/job/lifeline.h"
#include "core/job/local_socket.h"

namespace nabe {

class Steward {
 public:
  explicit Steward(const Roster& roster) : roster_(roster) {}

  // From any thread. The lifeline lasts as long as the watcher.
  void keep(Lifeline& lifeline) { lifeline_ = &lifeline; }
  // Waits briefly for news, and acts on it.
  void attend(const Coroner& coroner);

 private:
  const Roster& roster_;
  StatusDesk desk_;
  std::atomic<Lifeline*> lifeline_ = nullptr;
};

}  // namespace nabe
