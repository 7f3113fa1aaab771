#include "core/ops/team/team.h"

#include "core/ops/team/teams.h"

namespace nabe {

Rank Team::rank_of(Rank job_rank) const {
  if (this == nabe_world) return job_rank < size() ? job_rank : kNoRank;
  return table_.rank_of(job_rank);
}

void Team::run(const coll::Request& request, const Caller& caller) {
  enter(caller.call);
  teams_->scheduler_.run(group(), request, {caller.call, kNoRank, caller.scope});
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
  const bool shared = teams_->is_large(size());
  pshm::Region& region = teams_->job_.region();
  Block all = guarded(caller.call, [&] {
    if (!shared) return Block(total);
    return Block(region, trade(group().leads() ? Block::share(region, total, group().board.size())
                                               : Block::Location{},
                               caller)[coll::Group::kLeader]);
  });
  collect(shared ? coll::Kind::kSharedGather : coll::Kind::kAllGather, mine.data(),
          all.rows<std::byte>(total).data(), mine.size(), caller);
  return all;
}

void Team::destroy(const char* call) {
  enter(call);
  if (this == nabe_world) fail(call, "the job's own team cannot be destroyed");
  teams_->dissolve(*this, call);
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
