#include "core/team/team.h"

#include <oneapi/tbb/concurrent_unordered_map.h>

#include <map>
#include <mutex>

#include "core/config/per_job.h"
#include "core/event/handle_pool.h"
#include "core/job/fail.h"
#include "core/job/rank_table.h"

nabe_team_t* nabe_world = nullptr;

namespace nabe {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<Team*> live;
  tbb::concurrent_unordered_map<uint32_t, Team*> pairs;  // read without the mutex, also by handlers
  std::map<uint32_t, RankTable<Peer>> pair_rows;         // by the endpoint whose segments they show
};

Registry& registry() { return per_job<Registry>(); }

// The caller holds the mutex.
std::span<Peer> pair_rows(uint32_t endpoint) {
  return guarded("gex_TM_Pair", [&] {
    return registry()
        .pair_rows.try_emplace(endpoint, kPeerExtent, pshm::Mapping::kCopy)
        .first->second.rows();
  });
}

}  // namespace

void Team::create_world() {
  Team& team = HandlePool<Team>::take();
  team._peers = &directory.peer(0);
  team._size = directory.size();
  team._rank = directory.me();
  team.group_ = coll::form_world(coll::enrol("start-up"));
  nabe_world = &team;
}

Team& Team::form(TeamTable table, Rank me) {
  table.make_private();
  Team& team = HandlePool<Team>::take();
  team._rank = me;
  team.group_ = coll::form_group(table.members(), table.neighborhoods(), me);
  team.table_ = std::move(table);
  const std::lock_guard lock(registry().mutex);
  team.enlist(team.table_.peers(), team.group().partition().mates());
  return team;
}

Team& Team::pair(uint32_t local_endpoint, uint32_t remote_endpoint) {
  const uint32_t key = local_endpoint << 16 | remote_endpoint;
  auto& pairs = registry().pairs;
  if (const auto known = pairs.find(key); known != pairs.end()) return *known->second;
  const std::lock_guard lock(registry().mutex);
  if (const auto known = pairs.find(key); known != pairs.end()) return *known->second;
  Team& team = HandlePool<Team>::take();
  team.local_endpoint_ = local_endpoint;
  team.remote_endpoint_ = remote_endpoint;
  team._rank = directory.me();
  team.enlist(pair_rows(remote_endpoint), job().layout().neighborhoods.mates());
  pairs.emplace(key, &team);
  return team;
}

void Team::enlist(std::span<Peer> rows, std::span<const Rank> neighbours) {
  _peers = rows_ = rows.data();
  _size = rows.size();
  neighbours_ = neighbours;
  refresh();
  place_in_registry_ = registry().live.size();
  registry().live.push_back(this);
}

// The CPU must not copy to or from a device, so a pair whose local endpoint has a device segment
// takes rows in which nothing is mapped.
void Team::refresh() {
  constexpr uint32_t kNoEndpoint = kMaxEndpoints;
  const uint32_t shown =
      directory.has_device_segment(local_endpoint_) ? kNoEndpoint : remote_endpoint_;
  if (local_endpoint_ != 0) rows_ = pair_rows(shown).data();
  for (const Rank rank : neighbours_) directory.refresh(rows_[rank], shown);
  if (_peers != rows_) _peers = rows_;  // other threads may be reading it
}

void Team::refresh_all() {
  const std::lock_guard lock(registry().mutex);
  for (Team* team : registry().live) team->refresh();
}

Rank Team::rank_of(Rank job_rank) const {
  if (this == nabe_world) return job_rank < size() ? job_rank : kNoRank;
  return table_.rank_of(job_rank);
}

void Team::run(const coll::Request& request, const Caller& caller) {
  enter(caller.call);
  coll::run(group(), request, {caller.call, kNoRank, caller.scope});
}

void Team::collect(coll::Kind kind, const void* mine, void* all, size_t bytes,
                   const Caller& caller) {
  run({kind,
       0,
       static_cast<std::byte*>(all),
       static_cast<const std::byte*>(mine),
       bytes,
       {},
       caller.purpose,
       caller.call},
      caller);
}

std::vector<Block::Location> Team::trade(const Block::Location& mine, const Caller& caller) {
  std::vector<Block::Location> locations(group().board.size());
  collect(coll::Kind::kLocalGather, &mine, locations.data(), sizeof mine, caller);
  return locations;
}

Block Team::gather(Bytes mine, const Caller& caller) {
  const size_t total = size() * mine.size();
  const bool shared = is_large(size());
  Block all = guarded(caller.call, [&] {
    if (!shared) return Block(total);
    return Block(
        trade(group().leads() ? Block::share(total, group().board.size()) : Block::Location{},
              caller)[coll::Group::kLeader]);
  });
  collect(shared ? coll::Kind::kSharedGather : coll::Kind::kAllGather, mine.data(),
          all.rows<std::byte>(total).data(), mine.size(), caller);
  return all;
}

void Team::destroy(const char* call) {
  enter(call);
  if (this == nabe_world) fail(call, "the job's own team cannot be destroyed");
  dissolve(call);
}

void Team::destroy_all(const char* call) {
  while (!registry().live.empty()) registry().live.back()->dissolve(call);
  world().dissolve(call);
  nabe_world = nullptr;
}

void Team::dissolve(const char* call) {
  if (group_) coll::dissolve(std::exchange(group_, nullptr), call);
  const std::lock_guard lock(registry().mutex);
  if (std::vector<Team*>& live = registry().live; this != nabe_world) {
    live[place_in_registry_] = live.back();
    live.back()->place_in_registry_ = place_in_registry_;
    live.pop_back();
  }
  *this = Team();
  HandlePool<Team>::give_back(*this);
}

void Team::fail_handle(const Team* team, const char* call) {
  if (!team) fail(call, "the team is null");
  fail(call, team->_size == 0 ? "the team has been destroyed"
                              : "a pair from gex_TM_Pair is no team; it only names a peer");
}

void Team::fail_rank(const Team* team, Rank rank, const char* call) {
  if (!team || team->_size == 0) fail_handle(team, call);
  fail(call, "there is no rank %d in a team of %u", static_cast<int>(rank), team->_size);
}

}  // namespace nabe
