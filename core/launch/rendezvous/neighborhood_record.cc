#include "core/launch/rendezvous/neighborhood_record.h"

#include <unordered_map>

#include "core/base/quantity.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {

std::vector<NeighborhoodRecord::Run> NeighborhoodRecord::runs_of(std::span<const Rank> members) {
  std::vector<Run> runs;
  for (const Rank rank : members) {
    if (!runs.empty() && runs.back().count == 1) runs.back().step = rank - runs.back().first;
    if (runs.empty() || rank != runs.back().first + runs.back().step * runs.back().count)
      runs.push_back({rank, 1, 0});
    ++runs.back().count;
  }
  return runs;
}

std::string NeighborhoodRecord::pack() const {
  return pack_record(host_id, first_local, members, leader.greeting, leader.host, leader.addresses);
}

JobRecords::JobRecords(Rank ranks, const std::function<std::string(Rank)>& fetch)
    : leader_of(ranks, kNoRank), host_of(ranks) {
  std::unordered_map<uint64_t, Rank> hosts;
  for (Rank leader = 0; leader < ranks; ++leader) {
    if (leader_of[leader] != kNoRank) continue;
    NeighborhoodRecord& record = neighborhoods.emplace_back();
    record.leader.rank = leader;
    unpack_record(fetch(leader), record.host_id, record.first_local, record.members,
                  record.leader.greeting, record.leader.host, record.leader.addresses);
    const auto require = [&](bool fits) {
      if (!fits)
        throw std::runtime_error(format_text("rank %u's record does not fit the job", leader));
    };
    const Rank host = hosts.try_emplace(record.host_id, leader).first->second;
    for (const NeighborhoodRecord::Run& run : record.members) {
      for (uint64_t i = 0, rank = run.first; i < run.count; ++i, rank += run.step) {
        require(rank < ranks && leader_of[rank] == kNoRank);
        leader_of[rank] = leader;
        host_of[rank] = host;
      }
    }
    require(leader_of[leader] == leader && record.first_local <= leader &&
            leader_of[record.first_local] == record.first_local &&
            record.leader.addresses.size() <= kMostAddresses);
  }
}

}  // namespace nabe
