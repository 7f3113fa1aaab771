// This process's place in its job, however it was launched.
#pragma once

#include <memory>

#include "core/base/settings.h"
#include "core/launch/host/exchange.h"
#include "core/launch/launchers/detection.h"
#include "core/launch/rendezvous/rendezvous.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {

class Job {
 public:
  // Joins the job that started this process. If none did, starts `ranks` of them (zero: as many
  // as GASNET_PSHM_NODES says), and returns only in those. Throws.
  static std::unique_ptr<Job> join(uint32_t ranks);
  // Joins a job that the program hosts. Throws.
  static std::unique_ptr<Job> join(Fences& programs);
  // Reads the settings, unless they are given.
  Job(Rank rank, Placement placement, std::optional<Launcher> launcher = {},
      std::optional<Settings> settings = {});
  ~Job();

  Rank rank() const { return rank_; }
  Rank size() const { return host_state().facts().job_size; }
  const Placement& placement() const { return placement_; }
  const Layout& layout() const { return placement_.layout; }
  const Settings& settings() const { return settings_; }
  const HostState& host_state() const { return placement_.host_state; }
  RankState& record() const { return host_state().records()[exchange_.me()]; }
  pshm::Region& region() { return region_; }
  // Null under a supervisor, and for a job of one.
  const Launcher* launcher() const { return launcher_ ? &*launcher_ : nullptr; }
  bool hosted() const { return launcher_ && !launcher_->table; }
  bool networked() const { return layout().neighborhoods.parts() > 1; }
  // At which the other neighborhoods reach this one.
  IpAddress ip() const;
  std::vector<std::string> plugin_folders() const;

  // Only once. Empty for a job that had no rendezvous.
  LocalCpus take_local_cpus() { return std::move(placement_.local_cpus); }

  // These are collective, and for start-up only.
  const Exchange& exchange() const { return exchange_; }
  // Merges a value from every rank of the job, in any order, and gives all the result.
  template <class T, class Merge>
  T agree(T value, Merge merge) const {
    const auto value_of = exchange_(value);
    if (exchange_.me() == 0) {
      for (uint32_t member = 1; member < exchange_.members(); ++member)
        value = merge(value, value_of(member));
      const auto unpacked = [](const std::string& bytes) {
        T whole;
        unpack_record(bytes, whole);
        return whole;
      };
      value = unpacked(placement_.tree.reduce(pack_record(value), [&](auto& left, auto& right) {
        return pack_record(merge(unpacked(left), unpacked(right)));
      }));
    }
    return exchange_(value)(0);
  }
  // Only once, after the last agreement.
  LeaderTree take_leader_tree() { return std::move(placement_.tree); }

 private:
  static std::unique_ptr<Job> join_launched(const LauncherSigns& signs);
  static std::unique_ptr<Job> meet(Fences& fences, Launcher launcher, Settings settings);
  Rank rank_;
  Placement placement_;
  pshm::Region region_;
  std::optional<Launcher> launcher_;
  Exchange exchange_;
  Settings settings_;
};

// NABE_PLUGIN_PATH if it is set; else beside the library, then beside the launcher's.
std::vector<std::string> plugin_folders(const Settings& settings,
                                        const std::string& launchers = "");

}  // namespace nabe
