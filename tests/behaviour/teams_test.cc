// The shape of a job: neighborhoods, teams and their barriers, segments and endpoints.
#include <gasnet_coll.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Teams = InJob;
using Barriers = InJob;
using Segments = InJob;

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

// The bytes of the neighborhood's shared memory that are backed.
size_t shared_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    struct stat status = {};
    if (read_symlink(entry).string().starts_with("/memfd:nabe-neighborhood") &&
        stat(entry.path().c_str(), &status) == 0) {
      return status.st_blocks * 512;
    }
  }
  ADD_FAILURE() << "the neighborhood's memory was not found";
  return 0;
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

TEST_F(Segments, TheAttachedOneHasTheSameAddressOnEveryRank) {
  gex_Segment_t own = gex_EP_QuerySegment(endpoint());
  std::vector<gasnet_seginfo_t> all(ranks());
  EXPECT_EQ(gasnet_getSegmentInfo(all.data(), ranks()), GASNET_OK);
  for (const gasnet_seginfo_t& segment : all) {
    EXPECT_EQ(segment.addr, gex_Segment_QueryAddr(own));
    EXPECT_EQ(segment.size, gex_Segment_QuerySize(own));
  }
  uint8_t* last = static_cast<uint8_t*>(all[next()].addr) + all[next()].size - 1;
  gex_RMA_PutBlockingVal(world(), next(), last, 0x5a, 1, 0);
  EXPECT_EQ(gex_RMA_GetBlockingVal(world(), next(), last, 1, 0), 0x5aU);
}

// Binds a new segment to `ep`, publishes it, and moves data to and from the next rank's.
void expect_reachable(gex_EP_t ep, void* memory, size_t size) {
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  EXPECT_EQ(gex_Segment_Create(&segment, client(), memory, size, GEX_MK_HOST, 0), GASNET_OK);
  EXPECT_EQ(gex_EP_BindSegment(ep, segment, 0), GASNET_OK);
  EXPECT_EQ(gex_EP_QuerySegment(ep), segment);
  EXPECT_EQ(gex_EP_PublishBoundSegment(world(), &ep, 1, 0), GASNET_OK);
  auto* own = static_cast<uint8_t*>(gex_Segment_QueryAddr(segment));
  EXPECT_TRUE(!memory || own == memory);

  for (gex_EP_t local : {endpoint(), ep}) {
    gex_TM_t pair = gex_TM_Pair(local, gex_EP_QueryIndex(ep));
    void* theirs = nullptr;
    uintptr_t their_size = 0;
    gex_Event_Wait(gex_EP_QueryBoundSegmentNB(pair, next(), &theirs, nullptr, &their_size, 0));
    EXPECT_GE(their_size, size);
    for (const size_t part : {size_t{8}, size}) {
      const Bytes data = pattern(me() + part, part);
      gex_RMA_PutBlocking(pair, next(), theirs, data.data(), part, 0);
      barrier();
      EXPECT_TRUE(holds(own, pattern(previous() + part, part)));
      EXPECT_TRUE(holds(fetch(next(), theirs, part, pair).data(), data));
      std::array<uint8_t, 2> ends = {};
      const std::array<void*, 2> from = {theirs, static_cast<uint8_t*>(theirs) + part - 1};
      void* to = ends.data();
      gex_VIS_IndexedGetBlocking(pair, 1, &to, 2, next(), 2, from.data(), 1, 0);
      EXPECT_TRUE(holds(to, Bytes{data.front(), data.back()}));
      barrier();
    }
  }
  gex_Segment_Destroy(segment, 0);
  EXPECT_EQ(gex_EP_QuerySegment(ep), GEX_SEGMENT_INVALID);
}

gex_EP_t new_endpoint() {
  gex_EP_t ep = GEX_EP_INVALID;
  EXPECT_EQ(gex_EP_Create(&ep, client(),
                          GEX_EP_CAPABILITY_RMA | GEX_EP_CAPABILITY_AM | GEX_EP_CAPABILITY_VIS, 0),
            GASNET_OK);
  return ep;
}

TEST_F(Segments, APutGivesANullEventForANeighbourAndNeverForAnotherRank) {
  for (const size_t size : {size_t{0}, size_t{8}, 100 * kKiB}) {
    const Bytes data(size);
    gex_Event_t event =
        gex_RMA_PutNB(world(), next(), area(next()), data.data(), size, GEX_EVENT_NOW, 0);
    EXPECT_EQ(event == GEX_EVENT_INVALID, is_neighbour(next()));
    gex_Event_Wait(event);
  }
}

gex_EP_t further = GEX_EP_INVALID;
std::atomic<bool> echoed;

const Handler kEchoed(
    +[](gex_Token_t token, void* data, size_t size) {
      gex_Token_Info_t info;
      gex_Token_Info(token, &info, GEX_TI_EP);
      EXPECT_EQ(info.gex_ep, further);
      EXPECT_TRUE(holds(data, pattern(me(), size)));
      echoed = true;
    },
    GEX_FLAG_AM_REPLY | GEX_FLAG_AM_LONG, 0);
const Handler kEchoToSecondHalf(
    +[](gex_Token_t token, void* data, size_t size) {
      void* theirs = nullptr;
      gex_EP_QueryBoundSegmentNB(gex_TM_Pair(further, gex_EP_QueryIndex(further)), source_of(token),
                                 &theirs, nullptr, nullptr, GEX_FLAG_IMMEDIATE);
      gex_AM_ReplyLong0(token, kEchoed, data, size, static_cast<uint8_t*>(theirs) + size,
                        GEX_EVENT_NOW, 0);
    },
    GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_LONG, 0);

TEST_F(Segments, ALongAndItsReplyLandAtTheEndpointsOfTheirPair) {
  further = new_endpoint();
  Bytes memory(200 * kKiB);
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  gex_Segment_Create(&segment, client(), memory.data(), memory.size(), GEX_MK_HOST, 0);
  gex_EP_BindSegment(further, segment, 0);
  gex_EP_PublishBoundSegment(world(), &further, 1, 0);
  gex_TM_t pair = gex_TM_Pair(further, gex_EP_QueryIndex(further));
  void* theirs = nullptr;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(pair, next(), &theirs, nullptr, nullptr, 0));
  for (const size_t size : {size_t{100}, memory.size() / 2}) {
    echoed = false;
    gex_AM_RequestLong0(pair, next(), kEchoToSecondHalf, pattern(me(), size).data(), size, theirs,
                        GEX_EVENT_NOW, 0);
    GASNET_BLOCKUNTIL(echoed);
    barrier();
    EXPECT_TRUE(holds(memory.data(), pattern(previous(), size)));
    barrier();
  }
  gex_Segment_Destroy(segment, 0);
}

TEST_F(Segments, OneInTheLibrarysMemoryIsReachedThroughAPair) {
  expect_reachable(new_endpoint(), nullptr, 300 * kKiB);
}

TEST_F(Segments, OneInTheProgramsMemoryIsReachedThroughAPair) {
  Bytes memory(300 * kKiB + 1);
  expect_reachable(new_endpoint(), &memory[1], memory.size() - 1);
}

TEST_F(Segments, AnEndpointTakesAnotherOnceItsOwnIsDestroyed) {
  gex_EP_t ep = new_endpoint();
  Bytes memory(5000);
  expect_reachable(ep, nullptr, 8 * kKiB);
  expect_reachable(ep, memory.data(), memory.size());
  expect_reachable(ep, nullptr, 64 * kKiB);
}

}  // namespace
}  // namespace nabe::behaviour
