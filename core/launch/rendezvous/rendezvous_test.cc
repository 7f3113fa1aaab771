// Whole rendezvous, with a thread for each rank, on loopback.
#include "core/launch/rendezvous/rendezvous.h"

#include <gmock/gmock.h>

#include <barrier>
#include <cstring>

#include "core/launch/rendezvous/neighborhood_record.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {
namespace {

using testing::ContainsRegex;
using testing::ThrowsMessage;

// Calls use(placement, rank) on each rank's thread.
template <class Use>
void meet(Rank ranks, uint32_t neighborhood_size, Use use) {
  std::barrier<> barrier(ranks);
  std::vector<const void*> given(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (Rank me = 0; me < ranks; ++me) {
    threads.emplace_back([&, me] {
      Fences fences(me, ranks, [&](const void* mine, void* all, size_t size) {
        given[me] = mine;
        barrier.arrive_and_wait();
        for (Rank rank = 0; rank < ranks; ++rank)
          std::memcpy(static_cast<char*>(all) + rank * size, given[rank], size);
        barrier.arrive_and_wait();
      });
      Settings settings = read_settings();
      settings.neighborhood_size = neighborhood_size;
      const Placement placement = rendezvous(fences, settings);
      use(placement, me);
      barrier.arrive_and_wait();
    });
  }
}

TEST(Rendezvous, TakesThreeFencesAndOneRecordForEachNeighborhood) {
  meet(41, 4, [](const Placement& placement, Rank me) {
    EXPECT_EQ(placement.layout.neighborhoods.parts(), 11U);
    EXPECT_EQ(placement.layout.neighborhoods.my_part(), me / 4);
    EXPECT_TRUE(placement.layout.loopback_suffices);
    EXPECT_EQ(placement.local_cpus.sets.size(), 41U);
    const bool leads = me % 4 == 0;
    EXPECT_EQ(placement.counts.fences, 3U);
    EXPECT_EQ(placement.counts.records_fetched, leads ? 1U + 11 : 1U);
    EXPECT_EQ(placement.counts.bytes_published != 0, leads);
    if (!leads) return;
    // Eleven leaders make a tree of three levels.
    const std::string all = placement.tree.reduce("x", std::plus());
    EXPECT_EQ(all, std::string(11, 'x'));
  });
}

TEST(Rendezvous, OneNeighborhoodListensOnNoPort) {
  meet(3, 0, [](const Placement& placement, Rank /*me*/) {
    EXPECT_EQ(placement.layout.neighborhoods.mates().size(), 3U);
    EXPECT_FALSE(placement.server);
  });
}

TEST(Rendezvous, ARankOfAnotherReleaseIsNamed) {
  // Rank 0's record begins with its version.
  Fences fences(1, 2, [](const void* mine, void* all, size_t size) {
    const std::string first = size == 4 ? pack_record(64U) : pack_record(FixedText<64>("9.9"));
    std::memcpy(all, first.data(), size);
    std::memcpy(static_cast<char*>(all) + size, mine, size);
  });
  Settings settings = read_settings();
  EXPECT_THAT([&] { rendezvous(fences, settings); },
              ThrowsMessage<std::runtime_error>(
                  ContainsRegex("rank 1 runs Nabe 0.* rank 0 runs Nabe 9.9")));
}

// In blocks, and then in turns.
TEST(JobRecords, TenThousandNodesOf128TakeUnderOneAndAHalfMegabytes) {
  constexpr Rank kNodes = 10'000;
  constexpr Rank kEach = 128;
  for (const Rank step : {Rank{1}, kNodes}) {
    size_t fetches = 0;
    size_t bytes = 0;
    const JobRecords records(kNodes * kEach, [&](Rank leader) {
      std::vector<Rank> members(kEach);
      for (Rank i = 0; i < kEach; ++i) members[i] = leader + i * step;
      const NeighborhoodRecord record = {leader,
                                         leader,
                                         NeighborhoodRecord::runs_of(members),
                                         {leader, 7, "nid001234", std::vector<HostAddress>(3)}};
      ++fetches;
      bytes += record.pack().size();
      return record.pack();
    });
    EXPECT_EQ(fetches, kNodes);
    EXPECT_LT(bytes, 1'500'000U);
    EXPECT_EQ(records.leader_of.back(), step == 1 ? (kNodes - 1) * kEach : kNodes - 1);
    EXPECT_EQ(records.host_of, records.leader_of);
  }
}

TEST(JobRecords, TakeAnyPlacementButNotARankTwice) {
  std::map<Rank, std::vector<Rank>> members = {{0, {0, 1, 4, 7, 8}}, {2, {2, 3, 5}}, {6, {6}}};
  const auto fetch = [&](Rank leader) {
    return NeighborhoodRecord{leader == 2, leader, NeighborhoodRecord::runs_of(members[leader]), {}}
        .pack();
  };
  const JobRecords records(9, fetch);
  EXPECT_THAT(records.leader_of, testing::ElementsAre(0, 0, 2, 2, 0, 2, 6, 0, 0));
  EXPECT_THAT(records.host_of, testing::ElementsAre(0, 0, 2, 2, 0, 2, 0, 0, 0));
  members[6].push_back(7);
  EXPECT_THAT([&] { JobRecords(9, fetch); },
              ThrowsMessage<std::runtime_error>(ContainsRegex("rank 6's record does not fit")));
}

}  // namespace
}  // namespace nabe
