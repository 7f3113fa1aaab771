// All the teams and pairs that this rank is in. Their handles come from a pool that outlives the
// job.
#pragma once

#include <oneapi/tbb/concurrent_unordered_map.h>

#include "core/ops/team/team.h"

namespace nabe {

class Teams {
 public:
  Teams(Job& job, const Directory& directory, coll::Scheduler& scheduler)
      : job_(job), directory_(directory), scheduler_(scheduler) {}

  // At start-up, once the directory is open.
  void create_world();
  Team& world() const { return *world_; }
  Team& pair(uint32_t local_endpoint, uint32_t remote_endpoint);
  // Copies the directory's rows again, after a segment has changed.
  void refresh_all();
  // Once all ranks have left the job. The job's own team and the pairs go too.
  void destroy_all(const char* call);

 private:
  friend class Team;

  bool is_large(Rank members) const { return members > job_.settings().small_team; }
  Team& create(Rank me);
  Team& form(TeamTable table, Rank me);
  void dissolve(Team& team, const char* call);
  // The caller of these three holds the mutex.
  std::span<Peer> pair_rows(uint32_t endpoint);
  void enlist(Team& team, std::span<Peer> rows, std::span<const Rank> neighbours);
  void refresh(Team& team);

  Job& job_;
  const Directory& directory_;
  coll::Scheduler& scheduler_;
  Team* world_ = nullptr;
  std::mutex mutex_;
  std::vector<Team*> live_;
  tbb::concurrent_unordered_map<uint32_t, Team*>
      pairs_;                                      // read without the mutex, also by handlers
  std::map<uint32_t, RankTable<Peer>> pair_rows_;  // by the endpoint whose segments they show
};

}  // namespace nabe
