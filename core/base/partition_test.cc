#include "core/base/partition.h"

#include <gmock/gmock.h>

namespace nabe {
namespace {

using testing::ElementsAre;

std::vector<Rank> listed(std::span<const Rank> ranks) { return {ranks.begin(), ranks.end()}; }

TEST(Partition, NumbersInterleavedPartsByTheirFirstRanks) {
  const Partition partition = Partition::of(std::vector<Rank>{0, 1, 0, 3, 1, 0}, 4);
  EXPECT_EQ(partition.parts(), 3U);
  EXPECT_THAT(listed(partition.order()), ElementsAre(0, 2, 5, 1, 4, 3));
  EXPECT_THAT(listed(partition.part(2)), ElementsAre(3));
  EXPECT_EQ(partition.part_of(5), 0U);
  EXPECT_EQ(partition.my_part(), 1U);
  EXPECT_THAT(listed(partition.mates()), ElementsAre(1, 4));
  EXPECT_EQ(partition.my_index(), 1U);
}

TEST(Partition, AnotherRankReadsTheSameTable) {
  const Partition first = Partition::of(std::vector<Rank>{0, 1, 2}, 0);
  const Partition last(first.table(), 2);
  EXPECT_EQ(last.ranks(), 3U);
  EXPECT_THAT(listed(last.mates()), ElementsAre(2));
  EXPECT_EQ(last.order().data(), first.order().data());
}

}  // namespace
}  // namespace nabe
