// How new teams are made from a team. Each neighborhood writes a large one's tables only once.
#include <algorithm>

#include "core/base/fail.h"
#include "core/ops/team/teams.h"

namespace nabe {
namespace {

constexpr int kNoColor = -1;

struct Wish {
  coll::Enrolment enrolment;
  int color;
  int key;
};

// What orders the ranks of one color.
std::pair<int, Rank> precedence(std::span<const Wish> wishes, Rank rank) {
  return {wishes[rank].key, rank};
}

void write_table(const TeamTable& table, const Team& parent, std::span<const Wish> wishes,
                 int color) {
  // Until they are sorted, the members have their ranks in the parent.
  auto next = table.members().begin();
  for (Rank rank = 0; rank < wishes.size(); ++rank) {
    if (wishes[rank].color == color) *next++ = {rank, wishes[rank].enrolment};
  }
  std::ranges::sort(table.members(), {}, [&](const coll::Member& member) {
    return precedence(wishes, member.job_rank);
  });
  for (coll::Member& member : table.members())
    member.job_rank = parent._peers[member.job_rank]._job_rank;
}

}  // namespace

Team* Team::split(std::optional<int> color, int key, const char* call) {
  enter(call);
  if (color && *color < 0) fail(call, "the color is %d; it must not be negative", *color);
  const Wish mine = {color ? teams_->scheduler_.enrol(call) : coll::Enrolment{},
                     color.value_or(kNoColor), key};
  const Caller caller = {coll::Purpose::kSplit, call};
  const Block gathered = gather(bytes_of(mine), caller);
  const std::span wishes = gathered.rows<const Wish>(size());

  const auto is_fellow = [&](Rank rank) { return wishes[rank].color == color; };
  Rank members = 0;
  Rank me = 0;
  for (Rank rank = 0; rank < size(); ++rank) {
    members += is_fellow(rank);
    me += is_fellow(rank) && precedence(wishes, rank) < precedence(wishes, _rank);
  }

  const std::span<const Rank> mates = group().partition().mates();
  const auto writer = std::ranges::find_if(mates, is_fellow);
  const bool shared = teams_->is_large(members);
  pshm::Region& region = teams_->job_.region();
  Block::Location location;
  TeamTable table;
  return guarded(call, [&]() -> Team* {
    if (color && (!shared || *writer == _rank)) {
      if (shared)
        location = Block::share(region, TeamTable::bytes(members),
                                std::ranges::count_if(mates, is_fellow));
      table =
          TeamTable(shared ? Block(region, location) : Block(TeamTable::bytes(members)), members);
      write_table(table, *this, wishes, *color);
      table.complete(teams_->job_.layout().neighborhoods);
    }
    if (teams_->is_large(size())) {
      const std::vector<Block::Location> locations = trade(location, caller);
      if (shared && *writer != _rank)
        table = TeamTable(Block(region, locations[writer - mates.begin()]), members);
    }
    return color ? &teams_->form(std::move(table), me) : nullptr;
  });
}

Team* Team::subset(std::span<const Rank> ranks, const char* call) {
  if (ranks.empty()) return split(std::nullopt, 0, call);
  for (const Rank rank : ranks) target(this, rank, call);
  const auto mine = std::ranges::find(ranks, _rank);
  if (mine == ranks.end())
    fail(call, "the list of %zu members does not name this rank", ranks.size());
  // Lists are the same or disjoint, so the first member names the team.
  Team* team = split(static_cast<int>(ranks[0]), static_cast<int>(mine - ranks.begin()), call);
  if (!std::ranges::equal(team->table_.peers(), ranks, {}, &Peer::_job_rank,
                          [this](Rank rank) { return _peers[rank]._job_rank; })) {
    fail(call,
         "ranks disagree: each of the %zu members must give this same list, with no rank twice",
         ranks.size());
  }
  return team;
}

}  // namespace nabe
