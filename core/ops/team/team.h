// An ordered set of ranks, with a copy of their rows in the directory; the job's team has the
// originals. A pair is a team of all ranks at one endpoint index, and has no collectives.
#pragma once

#include <vector>

#include "core/ops/coll/scheduler.h"
#include "core/ops/team/team_table.h"
#include "core/transport/message.h"

namespace nabe {

// What a front remembers about an object for the program.
struct Notes {
  const void* data = nullptr;
  uint32_t flags = 0;
};

// On whose behalf the library runs a collective.
struct Caller {
  coll::Purpose purpose;
  const char* call;
  Scope scope = Scope::kEverything;
};

class Teams;

class Team : public nabe_team {
 public:
  // Each fails `call` on a handle or a rank that is none. A pair is only good for target().
  static Team& of(nabe_team* handle, const char* call) {
    auto* team = static_cast<Team*>(handle);
    if (!team || !team->group_) [[unlikely]]
      fail_handle(team, call);
    return *team;
  }
  static Target target(const nabe_team* handle, Rank rank, const char* call) {
    const auto* team = static_cast<const Team*>(handle);
    if (!team || rank >= team->_size) [[unlikely]]
      fail_rank(team, rank, call);
    return {team->_peers[rank], team->remote_endpoint_, team->local_endpoint_};
  }

  // Whether it is a team with that rank, and so joins first endpoints.
  static bool has_member(const nabe_team* handle, Rank rank) {
    return handle && rank < handle->_size && static_cast<const Team*>(handle)->group_;
  }
  am::Ends ends() const {
    return {static_cast<uint8_t>(local_endpoint_), static_cast<uint8_t>(remote_endpoint_)};
  }

  Rank size() const { return _size; }
  Rank rank() const { return _rank; }
  coll::Group& group() const { return *group_; }
  Rank rank_of(Rank job_rank) const;  // or kNoRank

  // Collective. Ranks with the same color form a team, ordered by key; with none, a rank gets null.
  Team* split(std::optional<int> color, int key, const char* call);
  // Collective. Each member gives the same list, of this team's ranks; the others an empty one.
  Team* subset(std::span<const Rank> ranks, const char* call);
  void destroy(const char* call);

  // Collective and blocking: some bytes from each member.
  void all_gather(const void* mine, void* all, size_t bytes, const Caller& caller) {
    collect(coll::Kind::kAllGather, mine, all, bytes, caller);
  }
  // Likewise, into a block that the members of each neighborhood share if the team is large.
  Block gather(Bytes mine, const Caller& caller);
  // Likewise, into a table that the members of each neighborhood share.
  template <class T>
  void gather_shared(const T& mine, std::span<T> table, const Caller& caller) {
    collect(coll::Kind::kSharedGather, &mine, table.data(), sizeof mine, caller);
  }
  // Collective and blocking, in place.
  void reduce(std::span<uint64_t> values, nabe_op op, const Caller& caller) {
    run(coll::reduction(values, op, caller.purpose, caller.call), caller);
  }
  // From the first member.
  void broadcast(void* data, size_t bytes, const Caller& caller) {
    collect(coll::Kind::kBroadcast, data, data, bytes, caller);
  }
  void barrier(const Caller& caller) { collect(coll::Kind::kBarrier, nullptr, nullptr, 0, caller); }

  Notes notes;
  std::span<std::byte> scratch;  // the program's, which it gets back

 private:
  friend class Teams;

  void collect(coll::Kind kind, const void* mine, void* all, size_t bytes, const Caller& caller);
  void run(const coll::Request& request, const Caller& caller);
  // Collective. Gives the locations of the members in this neighborhood.
  std::vector<Block::Location> trade(const Block::Location& mine, const Caller& caller);
  [[noreturn]] static void fail_handle(const Team* team, const char* call);
  [[noreturn]] static void fail_rank(const Team* team, Rank rank, const char* call);

  uint32_t local_endpoint_ = 0;
  uint32_t remote_endpoint_ = 0;
  coll::Group* group_ = nullptr;
  Teams* teams_ = nullptr;
  TeamTable table_;
  Peer* rows_ = nullptr;
  std::span<const Rank> neighbours_;  // the only rows that ever change
  size_t place_in_registry_ = 0;
};

}  // namespace nabe
