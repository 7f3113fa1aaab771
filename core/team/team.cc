#include "core/team/team.h"

#include <oneapi/tbb/concurrent_unordered_map.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/event/graveyard.h"
#include "core/job/fail.h"

nabe_team_t* nabe_world = nullptr;

namespace nabe {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<Team*> live;
  tbb::concurrent_unordered_map<uint32_t, Team*> pairs;  // read without the mutex, also by handlers
};

Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

}  // namespace

void Team::create_world() {
  Team& team = *new Team();
  team._peers = &directory.peer(0);
  team._size = directory.size();
  team._rank = directory.me();
  team.group_ = coll::form_world(coll::take_seat("start-up"));
  nabe_world = &team;
}

Team& Team::form(std::vector<coll::Member> members, Rank me) {
  Team& team = Graveyard<Team>::revive();
  team.peers_.resize(members.size());
  team.by_job_rank_.resize(members.size());
  for (Rank rank = 0; rank < members.size(); ++rank)
    team.peers_[rank]._job_rank = members[rank].job_rank;
  std::iota(team.by_job_rank_.begin(), team.by_job_rank_.end(), 0);
  std::ranges::sort(team.by_job_rank_, {}, [&](Rank rank) { return members[rank].job_rank; });
  team._rank = me;
  team.group_ = coll::form_group(std::move(members), me);
  const std::lock_guard lock(registry().mutex);
  team.enlist();
  return team;
}

Team& Team::pair(uint32_t local_endpoint, uint32_t remote_endpoint) {
  const uint32_t key = local_endpoint << 16 | remote_endpoint;
  auto& pairs = registry().pairs;
  if (const auto known = pairs.find(key); known != pairs.end()) return *known->second;
  const std::lock_guard lock(registry().mutex);
  if (const auto known = pairs.find(key); known != pairs.end()) return *known->second;
  Team& team = *new Team();
  team.local_endpoint_ = local_endpoint;
  team.remote_endpoint_ = remote_endpoint;
  team._rank = directory.me();
  team.peers_.resize(directory.size());
  for (Rank rank = 0; rank < directory.size(); ++rank) team.peers_[rank]._job_rank = rank;
  team.enlist();
  pairs.emplace(key, &team);
  return team;
}

void Team::enlist() {
  for (Peer& peer : peers_) peer = directory.row(peer._job_rank, remote_endpoint_);
  _peers = peers_.data();
  _size = peers_.size();
  place_in_registry_ = registry().live.size();
  registry().live.push_back(this);
}

void Team::refresh_all() {
  const std::lock_guard lock(registry().mutex);
  for (Team* team : registry().live) {
    for (Peer& peer : team->peers_) directory.refresh(peer, team->remote_endpoint_);
  }
}

Rank Team::rank_of(Rank job_rank) const {
  if (this == nabe_world) return job_rank < size() ? job_rank : kNoRank;
  const auto found = std::ranges::lower_bound(by_job_rank_, job_rank, {},
                                              [this](Rank rank) { return _peers[rank]._job_rank; });
  return found != by_job_rank_.end() && peers_[*found]._job_rank == job_rank ? *found : kNoRank;
}

void Team::collect(coll::Kind kind, const void* mine, void* all, size_t bytes, const char* call) {
  enter(call);
  coll::run(
      group(),
      {kind, 0, static_cast<std::byte*>(all), static_cast<const std::byte*>(mine), bytes, {}, call},
      {call});
}

void Team::survey(Bytes mine, const coll::Surveyor& surveyor, const char* call) {
  // A few records fit on the stack, and an all-gather of them may take a single step.
  std::array<std::byte, 384> few;
  if (const size_t total = size() * mine.size(); total <= few.size()) {
    all_gather(mine.data(), few.data(), mine.size(), call);
    surveyor(0, std::span(few).first(total));
  } else {
    coll::run(group(),
              {.kind = coll::Kind::kSurvey,
               .from = mine.data(),
               .size = mine.size(),
               .surveyor = &surveyor},
              {call});
  }
}

Team* Team::split(std::optional<int> color, int key, const char* call) {
  struct Wish {
    coll::Seat seat;
    int color;
    int key;
  };
  constexpr int kNoColor = -1;
  enter(call);
  if (color && *color < 0) fail(call, "the color is %d; it must not be negative", *color);
  const Wish mine = {color ? coll::take_seat(call) : coll::Seat{}, color.value_or(kNoColor), key};
  struct Fellow {
    int key;
    Rank rank;
    coll::Seat seat;
  };
  std::vector<Fellow> fellows;
  const coll::Surveyor pick = [&](Rank rank, Bytes wishes) {
    for (size_t at = 0; color && at < wishes.size(); at += sizeof(Wish), ++rank) {
      const auto wish = load<Wish>(&wishes[at]);
      if (wish.color == color) fellows.push_back({wish.key, rank, wish.seat});
    }
  };
  survey(bytes_of(mine), pick, call);
  if (!color) return nullptr;

  std::ranges::sort(fellows, {},
                    [](const Fellow& fellow) { return std::pair(fellow.key, fellow.rank); });
  std::vector<coll::Member> members(fellows.size());
  std::ranges::transform(fellows, members.begin(), [&](const Fellow& fellow) {
    return coll::Member{_peers[fellow.rank]._job_rank, fellow.seat};
  });
  return &form(std::move(members),
               std::ranges::find(fellows, _rank, &Fellow::rank) - fellows.begin());
}

Team* Team::subset(std::span<const Rank> ranks, const char* call) {
  if (ranks.empty()) return split(std::nullopt, 0, call);
  for (const Rank rank : ranks) target(this, rank, call);
  const auto mine = std::ranges::find(ranks, _rank);
  if (mine == ranks.end())
    fail(call, "the list of %zu members does not name this rank", ranks.size());
  // Lists are the same or disjoint, so the first member names the team.
  Team* team = split(static_cast<int>(ranks[0]), static_cast<int>(mine - ranks.begin()), call);
  if (!std::ranges::equal(team->peers_, ranks, {}, &Peer::_job_rank,
                          [this](Rank rank) { return _peers[rank]._job_rank; })) {
    fail(call,
         "ranks disagree: each of the %zu members must give this same list, with no rank twice",
         ranks.size());
  }
  return team;
}

void Team::destroy(const char* call) {
  enter(call);
  if (this == nabe_world) fail(call, "the job's own team cannot be destroyed");
  coll::dissolve(std::exchange(group_, nullptr), call);
  const std::lock_guard lock(registry().mutex);
  std::vector<Team*>& live = registry().live;
  live[place_in_registry_] = live.back();
  live.back()->place_in_registry_ = place_in_registry_;
  live.pop_back();
  *this = Team();
  Graveyard<Team>::bury(*this);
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
