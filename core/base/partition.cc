#include "core/base/partition.h"

#include <algorithm>
#include <numeric>

namespace nabe {

void Partition::tabulate(std::span<const Rank> first_of, std::span<uint32_t> table) {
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

Partition::Partition(std::span<const uint32_t> table, Rank me)
    : table_(table.data()),
      ranks_(table.size() / 3),
      parts_(table.back()),
      my_part_(part_of(me)),
      mates_(part(my_part_)),
      my_index_(index_of(me)) {}

Partition Partition::of(std::span<const Rank> first_of, Rank me) {
  std::vector<uint32_t> table(table_size(first_of.size()));
  tabulate(first_of, table);
  Partition partition(table, me);
  partition.storage_ = std::move(table);
  return partition;
}

uint32_t Partition::index_of(Rank mate) const {
  return std::ranges::lower_bound(mates_, mate) - mates_.begin();
}

}  // namespace nabe
