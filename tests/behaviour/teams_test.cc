// The shape of a job: neighborhoods, and teams and their barriers.
#include <gasnet_coll.h>

#include <array>
#include <cstring>
#include <thread>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Teams = InJob;
using Barriers = InJob;

std::vector<Rank> members_of(gex_TM_t team) {
  std::vector<Rank> members(gex_TM_QuerySize(team));
  for (Rank i = 0; i < members.size(); ++i) members[i] = gex_TM_TranslateRankToJobrank(team, i);
  return members;
}

void expect_members(gex_TM_t team, const std::vector<Rank>& expected) {
  EXPECT_EQ(members_of(team), expected);
  for (Rank rank = 0; rank < ranks(); ++rank) {
    const Rank place = std::ranges::find(expected, rank) - expected.begin();
    EXPECT_EQ(gex_TM_TranslateJobrankToRank(team, rank),
              place < expected.size() ? place : GEX_RANK_INVALID);
  }
  EXPECT_EQ(gex_TM_TranslateRankToEP(team, gex_TM_QueryRank(team), 0).gex_rank, me());
  std::vector<Rank> heard(gex_TM_QuerySize(team));
  const Rank mine = me();
  gex_Event_Wait(nabe_all_gather(team, heard.data(), &mine, sizeof mine));
  EXPECT_EQ(heard, expected);
}

TEST_F(Teams, NeighborhoodsAreTheRanksThatMapEachOther) {
  const char* limit = getenv("GASNET_SUPERNODE_MAXSIZE");
  const Rank width = limit && atoi(limit) > 0 ? atoi(limit) : ranks();
  gex_RankInfo_t* mates = nullptr;
  Rank count = 0;
  Rank index = 0;
  gex_System_QueryHostInfo(&mates, &count, &index);
  EXPECT_EQ(count, ranks());
  EXPECT_EQ(mates[index].gex_jobrank, me());
  gex_System_QueryNbrhdInfo(&mates, &count, &index);
  EXPECT_EQ(count, width);
  EXPECT_EQ(mates[index].gex_jobrank, me());
  std::array<Rank, 4> position = {};
  gex_System_QueryMyPosition(&position[0], &position[1], &position[2], &position[3]);
  EXPECT_EQ(position, (std::array<Rank, 4>{ranks() / width, me() / width, 1, 0}));

  *area(me()) = me() + 1;
  barrier();
  std::vector<gasnet_nodeinfo_t> nodes(ranks());
  EXPECT_EQ(gasnet_getNodeInfo(nodes.data(), ranks()), GASNET_OK);
  for (Rank rank = 0; rank < ranks(); ++rank) {
    void* local = nullptr;
    gex_Event_Wait(gex_EP_QueryBoundSegmentNB(world(), rank, nullptr, &local, nullptr, 0));
    EXPECT_EQ(is_neighbour(rank), rank / width == me() / width);
    EXPECT_EQ(local != nullptr, is_neighbour(rank));
    EXPECT_EQ(nodes[rank].supernode, rank / width);
    if (!local) continue;
    EXPECT_EQ(*reinterpret_cast<uint8_t*>(uintptr_t(area(rank)) + nodes[rank].offset), rank + 1);
  }
}

TEST_F(Teams, ASplitOrdersEachColourByKeyAndThenByRank) {
  Random shared(1);
  gex_TM_t parent = world();
  std::vector<gex_TM_t> made;
  for (const size_t colours : {1, 2, 2}) {
    std::vector<std::array<int, 2>> choices(ranks());
    for (auto& choice : choices) choice = {int(shared.below(colours)), int(shared.below(3)) - 1};
    std::vector<Rank> expected = members_of(parent);
    std::erase_if(expected, [&](Rank rank) { return choices[rank][0] != choices[me()][0]; });
    std::ranges::stable_sort(expected, {}, [&](Rank rank) { return choices[rank][1]; });
    gex_TM_Split(&made.emplace_back(), parent, choices[me()][0], choices[me()][1], nullptr, 0,
                 GEX_FLAG_TM_NO_SCRATCH);
    expect_members(parent = made.back(), expected);
  }
  // A child outlives its parent.
  for (gex_TM_t team : made) {
    barrier(team);
    gex_TM_Destroy(team, nullptr, 0);
  }
}

TEST_F(Teams, ARankMayStayOutOfASplit) {
  gex_TM_t team = GEX_TM_INVALID;
  gex_TM_Split(me() == 0 ? nullptr : &team, world(), 5, -int(me()), area(me()), 64, 0);
  if (me() == 0) return;
  std::vector<Rank> expected;
  for (Rank rank = ranks() - 1; rank != 0; --rank) expected.push_back(rank);
  expect_members(team, expected);
  gex_Memvec_t scratch = {};
  EXPECT_NE(gex_TM_Destroy(team, &scratch, 0), 0);
  EXPECT_EQ(scratch.gex_addr, area(me()));
}

std::atomic<Rank> caller;
const Handler kCall(
    +[](gex_Token_t token) { caller = source_of(token); }, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST,
    0);

TEST_F(Teams, ACreatedTeamAddressesItsMembersInTheOrderListed) {
  caller = GEX_RANK_INVALID;
  std::vector<Rank> expected;
  std::vector<gex_EP_Location_t> list;
  for (Rank rank = ranks(); rank-- != 0;) {
    if (rank % 2 != me() % 2) continue;
    expected.push_back(rank);
    list.push_back({rank, 0});
  }
  gex_TM_t team = GEX_TM_INVALID;
  gex_TM_Create(&team, 1, world(), list.data(), list.size(), nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  expect_members(team, expected);
  const Rank after = (gex_TM_QueryRank(team) + 1) % list.size();
  const Rank before = expected[(gex_TM_QueryRank(team) + list.size() - 1) % list.size()];
  gex_RMA_PutBlockingVal(team, after, area(expected[after]), me() + 1, 1, 0);
  gex_AM_RequestShort0(team, after, kCall, 0);
  GASNET_BLOCKUNTIL(caller != GEX_RANK_INVALID);
  EXPECT_EQ(caller, before);
  EXPECT_EQ(*area(me()), before + 1);
  gex_TM_Destroy(team, nullptr, 0);
}

TEST_F(Teams, ACopyOfTheJobReachesItsMembersAndLeavesNoMemoryBehind) {
  constexpr int kRounds = 40;
  size_t before = 0;
  for (int round = 0; round < 2 * kRounds; ++round) {
    gex_TM_t team = GEX_TM_INVALID;
    gex_TM_Split(&team, world(), 0, -int(me()), nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
    gex_RMA_PutBlockingVal(team, ranks() - 1 - next(), area(next(), round), me() + 1, 1, 0);
    gex_TM_Destroy(team, nullptr, 0);
    barrier();
    EXPECT_EQ(*area(me(), round), previous() + 1);
    if (round == kRounds) before = shared_bytes();  // every buffer has been used by now
  }
  EXPECT_LT(shared_bytes(), before + kRounds * 2 * kKiB);
}

TEST_F(Teams, DestroyedOnesGiveBackTheMemoryThatTheirCollectivesUsed) {
  std::vector<gex_TM_t> teams(24);
  Bytes data(kMiB);
  size_t before = 0;
  for (const size_t count : {size_t{3}, teams.size()}) {  // the first few teams' memory is kept
    before = shared_bytes();
    for (gex_TM_t& team : std::span(teams).first(count)) {
      gex_TM_Split(&team, world(), 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
      if (me() == 0) data = pattern(count, data.size());
      gex_Event_Wait(gex_Coll_BroadcastNB(team, 0, data.data(), data.data(), data.size(), 0));
      EXPECT_TRUE(holds(data.data(), pattern(count, data.size())));
    }
    for (gex_TM_t team : std::span(teams).first(count)) gex_TM_Destroy(team, nullptr, 0);
    barrier();
  }
  EXPECT_LT(shared_bytes(), before + 4 * kMiB);
}

TEST_F(Teams, ANewTeamKeepsNothingOfADestroyedOne) {
  Random shared(2);
  for (int i = 0; i < 12; ++i) {
    gex_TM_t team = random_team(shared);
    EXPECT_EQ(gex_TM_QueryCData(team), nullptr);
    gex_TM_SetCData(team, &shared);
    expect_members(team, members_of(team));
    gex_TM_Destroy(team, nullptr, 0);
  }
}

TEST_F(Barriers, NoRankLeavesBeforeAllHaveArrived) {
  auto* steps = reinterpret_cast<uint64_t*>(area(me()));
  for (uint64_t step = 1; step <= 60; ++step) {
    std::atomic_ref(*steps).store(step);
    if (step % 2 == 0) barrier();
    if (step % 2 == 1) gasnet_barrier(0, GASNET_BARRIERFLAG_UNNAMED);
    EXPECT_GE(gex_RMA_GetBlockingVal(world(), next(step), area(next(step)), 8, 0), step);
  }
}

TEST_F(Barriers, ASplitPhaseBarrierIsNotReadyUntilTheLastNotifies) {
  const bool late = me() == ranks() - 1;
  // The last rank notifies only once each of the others has tried.
  for (Rank rank = 0; late && rank < me(); ++rank) {
    GASNET_BLOCKUNTIL(__atomic_load_n(area(me(), rank), __ATOMIC_ACQUIRE) != 0);
  }
  gasnet_barrier_notify(7, 0);
  if (!late) {
    EXPECT_EQ(gasnet_barrier_try(7, 0), GASNET_ERR_NOT_READY);
    gex_RMA_PutBlockingVal(world(), ranks() - 1, area(ranks() - 1, me()), 1, 1, 0);
  }
  int status = GASNET_ERR_NOT_READY;
  while (status == GASNET_ERR_NOT_READY) status = gasnet_barrier_try(7, 0);
  EXPECT_EQ(status, GASNET_OK);
}

TEST_F(Barriers, NamesMustAgreeUnlessAnonymous) {
  const bool last = me() == ranks() - 1;
  int name = 0;
  EXPECT_EQ(gasnet_barrier(last ? 42 : 1, last ? 0 : GASNET_BARRIERFLAG_ANONYMOUS), GASNET_OK);
  EXPECT_EQ(gasnet_barrier_result(&name), 0);
  EXPECT_EQ(name, 42);
  EXPECT_EQ(gasnet_barrier(me(), GASNET_BARRIERFLAG_ANONYMOUS), GASNET_OK);
  EXPECT_NE(gasnet_barrier_result(&name), 0);
  EXPECT_EQ(gasnet_barrier(last, 0), ranks() > 1 ? GASNET_ERR_BARRIER_MISMATCH : GASNET_OK);
  EXPECT_EQ(gasnet_barrier(3, last ? GASNET_BARRIERFLAG_MISMATCH : 0), GASNET_ERR_BARRIER_MISMATCH);
  gasnet_barrier_notify(4, 0);
  EXPECT_EQ(gasnet_barrier_wait(last ? 5 : 4, 0), last ? GASNET_ERR_BARRIER_MISMATCH : GASNET_OK);
  EXPECT_EQ(gasnet_barrier(6, 0), GASNET_OK);
}

std::atomic<unsigned> greetings;
const Handler kGreeting(
    +[](gex_Token_t) { ++greetings; }, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);

// Whether a rank comes first, last or at the same moment.
TEST_F(Barriers, WhatNeighboursSentBeforeOneHasBeenHandledAfterIt) {
  if (has_polling_threads()) GTEST_SKIP() << "another thread may still be in the handler";
  greetings = 0;
  barrier();
  for (unsigned round = 1; round <= 60; ++round) {
    if (is_neighbour(next())) gex_AM_RequestShort0(world(), next(), kGreeting, 0);
    if (round % 4 < 2 && me() == round / 4 % ranks())
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (round % 2 == 0) barrier();
    if (round % 2 == 1) gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
    EXPECT_GE(greetings, is_neighbour(previous()) ? round : 0);
  }
}

}  // namespace
}  // namespace nabe::behaviour
