// Does a supervisor's watching for a neighborhood that has none, on its first rank's watcher:
// notices members that die, keeps the heartbeat, and answers `nabe status`.
#pragma once

#include <atomic>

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
  void attend(const DeathReport& death_report) {
    Heartbeat* heartbeat = heartbeat_;
    std::vector<pollfd> set = {{status_.fd(), POLLIN, 0}};
    if (heartbeat) heartbeat->add_descriptors(set);
    const std::chrono::milliseconds pause(host_state_.records()[0].phase == Phase::kGone ? 2 : 40);
    poll(set.data(), set.size(), static_cast<int>(pause.count()));
    if (set[0].revents != 0) status_.serve(host_state_.file());

    for (RankState& record : host_state_.records()) {
      if (!record.presence.lost() || record.phase == Phase::kGone) continue;
      death_report.report_loss(host_state_, record);
      host_state_.depart(record);
    }

    const JobSummary local = summarize(host_state_);
    if (heartbeat) {
      heartbeat->attend(local);
    } else if (host_state_.facts().members == host_state_.facts().job_size) {
      if (local.present == kNoRank) host_state_.finish();
    }
  }

 private:
  const HostState& host_state_;
  StatusServer status_;
  std::atomic<Heartbeat*> heartbeat_ = nullptr;
};

}  // namespace nabe
