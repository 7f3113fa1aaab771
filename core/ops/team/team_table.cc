#include "core/ops/team/team_table.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace nabe {

void TeamTable::complete(const Partition& job_neighborhoods) const {
  const auto job_rank_of = [all = members()](Rank rank) { return all[rank].job_rank; };
  const std::span<Rank> order = by_job_rank();
  // Until it is sorted, `order` holds the first member of each member's neighborhood.
  std::unordered_map<uint32_t, Rank> leaders;
  for (Rank rank = 0; rank < size_; ++rank) {
    peers()[rank] = Directory::remote_row(job_rank_of(rank));
    if (job_neighborhoods.parts() == 1) continue;
    const uint32_t neighborhood = job_neighborhoods.part_of(job_rank_of(rank));
    order[rank] = leaders.try_emplace(neighborhood, rank).first->second;
  }
  Partition::tabulate(order, neighborhoods());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, job_rank_of);
}

Rank TeamTable::rank_of(Rank job_rank) const {
  const auto found = std::ranges::equal_range(
      by_job_rank(), job_rank, {}, [this](Rank rank) { return members()[rank].job_rank; });
  return found.empty() ? kNoRank : found.front();
}

}  // namespace nabe
