// One way of dividing ranks, such as by host or by neighborhood. Parts count from zero, in the
// order of their first ranks. All of it is in one table, which the ranks of a neighborhood can
// share.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/base/limits.h"

namespace nabe {

class Partition {
 public:
  static constexpr size_t table_size(Rank ranks) { return 3 * size_t{ranks} + 2; }
  // Fills a table of zeros. `first_of[r]` is the lowest rank in r's part.
  static void tabulate(std::span<const Rank> first_of, std::span<uint32_t> table) {
    const size_t ranks = first_of.size();
    const std::span part_of = table.first(ranks);
    const std::span order = table.subspan(ranks, ranks);
    const std::span starts = table.subspan(2 * ranks, ranks + 1);
    uint32_t& parts = table.back();
    for (Rank rank = 0; rank < ranks; ++rank) {
      part_of[rank] = first_of[rank] == rank ? parts++ : part_of[first_of[rank]];
      ++starts[part_of[rank]];
    }
    // A counting sort: each part fills from its end, which so becomes its start.
    std::partial_sum(starts.begin(), starts.begin() + parts + 1, starts.begin());
    for (Rank rank = ranks; rank-- != 0;) order[--starts[part_of[rank]]] = rank;
  }

  // Reads a table that outlives it.
  Partition(std::span<const uint32_t> table, Rank me)
      : table_(table.data()),
        ranks_(table.size() / 3),
        parts_(table.back()),
        my_part_(part_of(me)),
        mates_(part(my_part_)),
        my_index_(index_of(me)) {}
  // Has a table of its own.
  static Partition of(std::span<const Rank> first_of, Rank me) {
    std::vector<uint32_t> table(table_size(first_of.size()));
    tabulate(first_of, table);
    Partition partition(table, me);
    partition.storage_ = std::move(table);
    return partition;
  }
  Partition(Partition&&) = default;

  std::span<const uint32_t> table() const { return {table_, table_size(ranks_)}; }
  Rank ranks() const { return ranks_; }
  uint32_t parts() const { return parts_; }
  uint32_t part_of(Rank rank) const { return table_[rank]; }

  // Every rank, part after part, and where each part starts.
  std::span<const Rank> order() const { return {table_ + ranks_, ranks_}; }
  uint32_t start_of(uint32_t part) const { return table_[2 * size_t{ranks_} + part]; }
  std::span<const Rank> part(uint32_t index) const {
    return order().subspan(start_of(index), start_of(index + 1) - start_of(index));
  }

  uint32_t my_part() const { return my_part_; }
  std::span<const Rank> mates() const { return mates_; }  // this rank's part, ascending
  uint32_t index_of(Rank mate) const {
    return std::ranges::lower_bound(mates_, mate) - mates_.begin();
  }
  uint32_t my_index() const { return my_index_; }

 private:
  std::vector<uint32_t> storage_;
  const uint32_t* table_;
  Rank ranks_;
  uint32_t parts_;
  uint32_t my_part_;
  std::span<const Rank> mates_;
  uint32_t my_index_;
};

}  // namespace nabe
