// Segments and endpoints: the attached one, further ones, and those in the program's own memory.
#include <array>
#include <chrono>
#include <thread>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Segments = InJob;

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

TEST_F(Segments, ThreadsMoveDataThroughAnEndpointEach) {
  constexpr size_t kShare = 300 * kKiB;
  const std::array endpoints = {new_endpoint(), new_endpoint(), new_endpoint()};
  on_threads(endpoints.size(), [&](unsigned thread) {
    gex_TM_t pair = gex_TM_Pair(endpoints[thread], 0);
    uint8_t* theirs = area(next(), thread * kShare);
    for (const size_t size : {size_t{8}, 3 * kKiB, 40 * kKiB, kShare / 3}) {
      const Bytes data = pattern(thread + size, 3 * size);
      for (size_t at = 0; at < data.size(); at += size)
        gex_RMA_PutNBI(pair, next(), theirs + at, &data[at], size, GEX_EVENT_DEFER, 0);
      gex_NBI_Wait(GEX_EC_PUT, 0);
      EXPECT_TRUE(holds(fetch(next(), theirs, data.size(), pair).data(), data));
    }
  });
}

TEST_F(Segments, AnEndpointsPutArrivesAfterItsSenderHasStoppedCalling) {
  if (ranks() == 1) GTEST_SKIP() << "it needs a peer";
  gex_TM_t pair = gex_TM_Pair(new_endpoint(), 0);
  const Bytes data = pattern(1, kMiB);
  for (const Rank target : near_and_far()) {
    const auto send = [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // for the network thread to sleep
      gex_RMA_PutNBI(pair, target, area(target), data.data(), data.size(), GEX_EVENT_DEFER, 0);
    };
    while_not_polling(0, target, [&] { GASNET_BLOCKUNTIL(holds(area(target), data)); }, send);
    gex_NBI_Wait(GEX_EC_PUT, 0);
  }
}

TEST_F(Segments, AnEndpointTakesAnotherOnceItsOwnIsDestroyed) {
  gex_EP_t ep = new_endpoint();
  Bytes memory(5000);
  expect_reachable(ep, nullptr, 8 * kKiB);
  expect_reachable(ep, memory.data(), memory.size());
  expect_reachable(ep, nullptr, 64 * kKiB);
}

// A published segment on a new endpoint of every rank, for as long as this lives.
struct Published {
  Published(void* memory, size_t size) {
    gex_EP_t ep = new_endpoint();
    gex_Segment_Create(&segment, client(), memory, size, GEX_MK_HOST, 0);
    gex_EP_BindSegment(ep, segment, 0);
    gex_EP_PublishBoundSegment(world(), &ep, 1, 0);
    pair = gex_TM_Pair(endpoint(), gex_EP_QueryIndex(ep));
  }
  ~Published() {
    barrier();
    gex_Segment_Destroy(segment, 0);
  }
  uint8_t* at(Rank rank) const {
    void* base = nullptr;
    gex_Segment_QueryBound(pair, rank, &base, nullptr, nullptr);
    return static_cast<uint8_t*>(base);
  }

  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  gex_TM_t pair = GEX_TM_INVALID;
};

TEST_F(Segments, OneInTheProgramsMemoryIsServedWhileItsRankComputes) {
  Bytes memory(kMiB);
  const Published own(memory.data(), memory.size());
  for (const Rank target : near_and_far()) {
    uint8_t* there = own.at(target);
    while_not_polling(target, 0, [&] {
      for (const size_t size : {size_t{8}, 5 * kKiB, kMiB}) {
        const Bytes data = pattern(size, size);
        gex_RMA_PutBlocking(own.pair, target, there, data.data(), size, 0);
        EXPECT_TRUE(holds(fetch(target, there, size, own.pair).data(), data));
      }
      constexpr size_t kCount = 3000;
      const Bytes data = pattern(0, kCount);
      for (size_t i = 0; i < kCount; ++i)
        gex_RMA_PutNBIVal(own.pair, target, there + 7 * i, data[i], 1, 0);
      gex_NBI_Wait(GEX_EC_PUT, 0);
      Bytes packed(kCount);
      const std::array<ptrdiff_t, 2> strides = {1, 7};
      gex_VIS_StridedGetBlocking(own.pair, packed.data(), &strides[0], target, there, &strides[1],
                                 1, &kCount, 1, 0);
      EXPECT_TRUE(holds(packed.data(), data));
    });
  }
}

std::atomic<unsigned> longs;
const Handler kLong(
    +[](gex_Token_t, void* data, size_t size) {
      EXPECT_TRUE(holds(data, pattern(1, size)));
      ++longs;
    },
    GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_LONG, 0);

TEST_F(Segments, LongsToABusyRanksOwnMemoryLandWithoutPilingUp) {
  if (getenv("NABE_QUEUE_DEPTH")) GTEST_SKIP() << "a peer must hold the burst";
  constexpr unsigned kCount = 40;
  const Bytes data = pattern(1, kMiB);
  Bytes memory(kMiB);
  const Published own(memory.data(), memory.size());
  for (const Rank target : near_and_far()) {
    longs = 0;
    while_not_polling(target, 0, [&] {
      const size_t before = shared_bytes();
      for (unsigned i = 0; i < kCount; ++i)
        gex_AM_RequestLong0(own.pair, target, kLong, data.data(), kMiB, own.at(target),
                            GEX_EVENT_NOW, 0);
      EXPECT_LT(shared_bytes(), before + 2 * kMiB);
    });
    if (me() == target) GASNET_BLOCKUNTIL(longs == kCount);
  }
}

TEST_F(Segments, AStalePutToANeighboursDestroyedOneNeverReachesANewOne) {
  constexpr size_t kSize = 64 * kKiB;
  gex_TM_t stale = GEX_TM_INVALID;
  uint8_t* there = nullptr;
  {
    const Published old(nullptr, kSize);
    stale = old.pair;
    there = old.at(next());
  }
  barrier();
  const Published fresh(nullptr, kSize);
  if (next() != me() && is_neighbour(next()))
    gex_RMA_PutBlocking(stale, next(), there, pattern(0, kSize).data(), kSize, 0);
  barrier();
  EXPECT_TRUE(holds(fresh.at(me()), Bytes(kSize)));
}

}  // namespace
}  // namespace nabe::behaviour
