// A team's tables, which are the same for all of its members and so lie in one block.
#pragma once

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/directory/block.h"
#include "core/directory/directory.h"
#include "core/ops/coll/group.h"

namespace nabe {

class TeamTable {
 public:
  static size_t bytes(Rank size) { return TeamTable({}, size).end(); }

  TeamTable() = default;
  TeamTable(Block block, Rank size) : block_(std::move(block)), size_(size) {}

  // One holder writes these, and then calls complete().
  std::span<coll::Member> members() const { return block_.rows<coll::Member>(size_, members_at()); }
  void complete(const Partition& job_neighborhoods) const {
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
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, job_rank_of);
  }

  // Each is a remote_row(), until a holder makes the block private and changes its neighbours'.
  std::span<Peer> peers() const { return block_.rows<Peer>(size_); }
  void make_private() { block_.make_private(); }

  // A Partition's table.
  std::span<uint32_t> neighborhoods() const {
    return block_.rows<uint32_t>(Partition::table_size(size_), neighborhoods_at());
  }
  Rank rank_of(Rank job_rank) const {
    const auto found = std::ranges::equal_range(
        by_job_rank(), job_rank, {}, [this](Rank rank) { return members()[rank].job_rank; });
    return found.empty() ? kNoRank : found.front();
  }  // or kNoRank

 private:
  std::span<Rank> by_job_rank() const { return block_.rows<Rank>(size_, by_job_rank_at()); }

  size_t members_at() const { return size_ * sizeof(Peer); }
  size_t by_job_rank_at() const { return members_at() + size_ * sizeof(coll::Member); }
  size_t neighborhoods_at() const { return by_job_rank_at() + size_ * sizeof(Rank); }
  size_t end() const {
    return neighborhoods_at() + Partition::table_size(size_) * sizeof(uint32_t);
  }

  Block block_;
  Rank size_ = 0;
};

}  // namespace nabe
