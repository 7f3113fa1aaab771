#include "core/ops/team/teams.h"

#include "core/base/handle_pool.h"

nabe_team_t* nabe_world = nullptr;

namespace nabe {

Team& Teams::create(Rank me) {
  Team& team = HandlePool<Team>::take();
  team.teams_ = this;
  team._rank = me;
  return team;
}

void Teams::create_world() {
  Team& team = create(directory_.me());
  team._peers = &directory_.peer(0);
  team._size = directory_.size();
  team.group_ = scheduler_.form({}, scheduler_.enrol("start-up"),
                                job_.layout().neighborhoods.table(), team._rank);
  nabe_world = world_ = &team;
}

Team& Teams::form(TeamTable table, Rank me) {
  table.make_private();
  Team& team = create(me);
  team.group_ = scheduler_.form(table.members(), {}, table.neighborhoods(), me);
  team.table_ = std::move(table);
  const std::lock_guard lock(mutex_);
  enlist(team, team.table_.peers(), team.group().partition().mates());
  return team;
}

Team& Teams::pair(uint32_t local_endpoint, uint32_t remote_endpoint) {
  const uint32_t key = local_endpoint << 16 | remote_endpoint;
  if (const auto known = pairs_.find(key); known != pairs_.end()) return *known->second;
  const std::lock_guard lock(mutex_);
  if (const auto known = pairs_.find(key); known != pairs_.end()) return *known->second;
  Team& team = create(directory_.me());
  team.local_endpoint_ = local_endpoint;
  team.remote_endpoint_ = remote_endpoint;
  enlist(team, pair_rows(remote_endpoint), job_.layout().neighborhoods.mates());
  pairs_.emplace(key, &team);
  return team;
}

std::span<Peer> Teams::pair_rows(uint32_t endpoint) {
  return guarded("gex_TM_Pair", [&] {
    return pair_rows_.try_emplace(endpoint, job_, kPeerExtent, pshm::Mapping::kCopy)
        .first->second.rows();
  });
}

void Teams::enlist(Team& team, std::span<Peer> rows, std::span<const Rank> neighbours) {
  team._peers = team.rows_ = rows.data();
  team._size = rows.size();
  team.neighbours_ = neighbours;
  refresh(team);
  team.place_in_registry_ = live_.size();
  live_.push_back(&team);
}

// The CPU must not copy to or from a device, so a pair whose local endpoint has a device segment
// takes rows in which nothing is mapped.
void Teams::refresh(Team& team) {
  constexpr uint32_t kNoEndpoint = kMaxEndpoints;
  const uint32_t shown =
      directory_.has_device_segment(team.local_endpoint_) ? kNoEndpoint : team.remote_endpoint_;
  if (team.local_endpoint_ != 0) team.rows_ = pair_rows(shown).data();
  for (const Rank rank : team.neighbours_) directory_.refresh(team.rows_[rank], shown);
  if (team._peers != team.rows_) team._peers = team.rows_;  // other threads may be reading it
}

void Teams::refresh_all() {
  const std::lock_guard lock(mutex_);
  for (Team* team : live_) refresh(*team);
}

void Teams::destroy_all(const char* call) {
  while (!live_.empty()) dissolve(*live_.back(), call);
  dissolve(*world_, call);
  nabe_world = nullptr;
}

void Teams::dissolve(Team& team, const char* call) {
  if (team.group_) scheduler_.dissolve(std::exchange(team.group_, nullptr), call);
  const std::lock_guard lock(mutex_);
  if (&team != world_) {
    live_[team.place_in_registry_] = live_.back();
    live_.back()->place_in_registry_ = team.place_in_registry_;
    live_.pop_back();
  }
  team = Team();
  HandlePool<Team>::give_back(team);
}

}  // namespace nabe
