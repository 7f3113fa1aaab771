// This process's place in its job, however it was launched. It is made once and never destroyed,
// so the program's exit handlers and remaining threads may go on using the library.
#pragma once

#include <nabe/plugin.h>

#include <memory>

#include "core/config/settings.h"
#include "core/job/layout.h"
#include "core/job/rendezvous.h"
#include "core/job/roster.h"
#include "core/launch/detection.h"

namespace nabe {

class Lifeline;
class Steward;

class Job {
 public:
  // Joins the job that started this process. If none did, starts `ranks` of them (zero: as many
  // as GASNET_PSHM_NODES says), and returns only in those. Throws.
  static Job& join(uint32_t ranks);
  static Job* current() { return current_; }

  Rank rank() const { return rank_; }
  Rank size() const { return roster().facts().job_size; }
  const Layout& layout() const { return placement_.layout; }
  const Settings& settings() const { return settings_; }
  const Roster& roster() const { return placement_.roster; }
  Record& record() const { return *record_; }
  pshm::Region& region() { return region_; }
  Steward* steward() const { return steward_; }
  const Launcher* launcher() const { return launcher_; }
  bool networked() const { return layout().neighborhoods.parts() > 1; }

  // For start-up only.
  const Exchange& exchange() const { return exchange_; }
  // Collective, and an exchange. Lets neighborhoods that no supervisor watches watch each other, at
  // `ip`.
  void connect_neighborhoods(const std::string& ip);

 private:
  Job(Rank rank, Placement placement, const Launcher* launcher);

  static inline Job* current_ = nullptr;
  Rank rank_;
  Placement placement_;
  pshm::Region region_;
  const Launcher* launcher_;
  Exchange exchange_;
  Record* record_;
  Settings settings_;
  Steward* steward_ = nullptr;
};

inline Job& job() { return *Job::current(); }

// NABE_PLUGIN_PATH if it is set; else beside the library, then beside the launcher's.
std::vector<std::string> plugin_folders(const Settings& settings,
                                        const std::string& launchers = "");

}  // namespace nabe
