// How new teams are made from a team. Each neighborhood writes a large one's tables only once.
#include <algorithm>

#include "core/job/fail.h"
#include "core/team/team.h"

namespace nabe {
namespace {

constexpr int kNoColor = -1;

struct Wish {
  coll::Seat seat;
  int color;
  int key;
};

// What orders the ranks of one color.
std::pair<int, Rank> precedence(std::span<const Wish> wishes, Rank rank) {
  return {wishes[rank].key, rank};
}

void write_roll(const Roll& roll, const Team& parent, std::span<const Wish> wishes, int color) {
  // Until they are sorted, the members have their ranks in the parent.
  auto next = roll.members().begin();
  for (Rank rank = 0; rank < wishes.size(); ++rank) {
    if (wishes[rank].color == color) *next++ = {rank, wishes[rank].seat};
  }
  std::ranges::sort(roll.members(), {}, [&](const coll::Member& member) {
    return precedence(wishes, member.job_rank);
  });
  for (coll::Member& member : roll.members())
    member.job_rank = parent._peers[member.job_rank]._job_rank;
  roll.complete();
}

}  // namespace

Team* Team::split(std::optional<int> color, int key, const char* call) {
  enter(call);
  if (color && *color < 0) fail(call, "the color is %d; it must not be negative", *color);
  const Wish mine = {color ? coll::take_seat(call) : coll::Seat{}, color.value_or(kNoColor), key};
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
  const bool shared = is_large(members);
  Block::Ticket ticket;
  Roll roll;
  return guarded(call, [&]() -> Team* {
    if (color && (!shared || *writer == _rank)) {
      if (shared)
        ticket = Block::share(Roll::bytes(members), std::ranges::count_if(mates, is_fellow));
      roll = Roll(shared ? Block(ticket) : Block(Roll::bytes(members)), members);
      write_roll(roll, *this, wishes, *color);
    }
    if (is_large(size())) {
      const std::vector<Block::Ticket> tickets = trade(ticket, caller);
      if (shared && *writer != _rank) roll = Roll(Block(tickets[writer - mates.begin()]), members);
    }
    return color ? &form(std::move(roll), me) : nullptr;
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
  if (!std::ranges::equal(team->roll_.peers(), ranks, {}, &Peer::_job_rank,
                          [this](Rank rank) { return _peers[rank]._job_rank; })) {
    fail(call,
         "ranks disagree: each of the %zu members must give this same list, with no rank twice",
         ranks.size());
  }
  return team;
}

}  // namespace nabe
