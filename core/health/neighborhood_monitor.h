// Does a supervisor's watching for a neighborhood that has none, on its first rank's watcher:
// notices members that die, keeps the heartbeat, and answers `nabe status`.
#pragma once

#include <atomic>
#include <memory>

#include "core/health/heartbeat.h"
#include "core/launch/host/death_report.h"
#include "core/launch/host/job_summary.h"
#include "core/launch/host/local_socket.h"

namespace nabe {

class NeighborhoodMonitor {
 public:
  explicit NeighborhoodMonitor(const HostState& host_state) : host_state_(host_state) {}

  // From any thread. The heartbeat lasts as long as the watcher.
  void keep(Heartbeat& heartbeat) { heartbeat_ = &heartbeat; }
  // Waits briefly for news, and acts on it.
  void attend(const DeathReport& death_report);

 private:
  const HostState& host_state_;
  StatusServer status_;
  std::atomic<Heartbeat*> heartbeat_ = nullptr;
};

}  // namespace nabe
