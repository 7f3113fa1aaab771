// Put and get between every two kinds of memory of which one is a device's, and what else moves
// data there: values, non-contiguous transfers and Longs.
#include <gasnet_coll.h>
#include <gasnet_vis.h>

#include <thread>

#include "tests/device/fixture.h"

namespace nabe::behaviour {
namespace {

using Transfers = WithDevice;
using enum Memory::Kind;

// Local data is in a memory's first half, and what peers reach in its second.
constexpr size_t kFar = Memory::kSize / 2;

// Calls body(local, remote) for the pairs of kinds that matter.
void for_each_pair(const std::function<void(const Memory&, const Memory&)>& body) {
  const Memory attached(kAttached);
  const Memory host(kProgramsHost);
  const Memory device(kDevice);
  const Memory programs(kProgramsDevice);
  const std::pair<const Memory*, const Memory*> pairs[] = {
      {&attached, &device}, {&device, &attached}, {&host, &programs},
      {&programs, &host},   {&device, &programs},
  };
  for (const auto& pair : pairs) {
    SCOPED_TRACE("pair " + std::to_string(&pair - pairs));
    body(*pair.first, *pair.second);
  }
}

void put(unsigned mode, gex_TM_t pair, Rank rank, void* to, void* from, size_t size) {
  if (mode == 0) gex_RMA_PutBlocking(pair, rank, to, from, size, 0);
  if (mode == 1) gex_Event_Wait(gex_RMA_PutNB(pair, rank, to, from, size, GEX_EVENT_DEFER, 0));
  if (mode == 2) gex_RMA_PutNBI(pair, rank, to, from, size, GEX_EVENT_DEFER, 0);
  gex_NBI_Wait(GEX_EC_PUT, 0);
}

void get(unsigned mode, gex_TM_t pair, void* to, Rank rank, void* from, size_t size) {
  if (mode == 0) gex_RMA_GetBlocking(pair, to, rank, from, size, 0);
  if (mode == 1) gex_Event_Wait(gex_RMA_GetNB(pair, to, rank, from, size, 0));
  if (mode == 2) gex_RMA_GetNBI(pair, to, rank, from, size, 0);
  gex_NBI_Wait(GEX_EC_GET, 0);
}

// The bytes, between two that a transfer must leave alone.
Bytes fenced(Bytes data) {
  data.insert(data.begin(), 0);
  data.push_back(0);
  return data;
}

// Each rank puts to the one at that distance, and gets the same bytes back.
void exchange(const Memory& local, const Memory& remote, Rank distance, size_t size,
              Random& shared) {
  SCOPED_TRACE(std::to_string(size) + " bytes");
  const size_t here = 1 + shared.below(4096);
  const size_t there = kFar + 1 + shared.below(4096);
  const Rank peer = next(distance);
  const Bytes data = pattern(me() + size, size);
  local.write(here, data);
  remote.write(there - 1, Bytes(size + 2));
  barrier();
  put(shared.below(3), local.pair_to(remote), peer, remote.at(peer, there), local.at(me(), here),
      size);
  barrier();
  EXPECT_TRUE(remote.holds(there - 1, fenced(pattern(next(ranks() - distance) + size, size))));
  local.write(here - 1, Bytes(size + 2));
  get(shared.below(3), local.pair_to(remote), local.at(me(), here), peer, remote.at(peer, there),
      size);
  EXPECT_TRUE(local.holds(here - 1, fenced(data)));
  barrier();
}

TEST_F(Transfers, PutsAndGetsMoveExactlyTheirBytesInEveryDirection) {
  Random shared(1);
  for_each_pair([&](const Memory& local, const Memory& remote) {
    // Around the least for a card, the most for a message, and a piece; then past all the buffers.
    for (const size_t size : {size_t{1}, size_t{1023}, kKiB, 65'000 + shared.below(1000), 64 * kKiB,
                              256 * kKiB + 1, 1 + shared.below(2 * kMiB), 9 * kMiB + 5}) {
      exchange(local, remote, 1, size, shared);
    }
  });
}

TEST_F(Transfers, ARankReachesItsOwnSegments) {
  Random shared(2);
  for_each_pair([&](const Memory& local, const Memory& remote) {
    for (const size_t size : {size_t{8}, 300 * kKiB}) exchange(local, remote, 0, size, shared);
  });
}

TEST_F(Transfers, TheLocalEndMayBeAnyHostMemory) {
  const Memory attached(kAttached);
  const Memory device(kDevice);
  for (const size_t size : {size_t{100}, 3 * kMiB + 1}) {
    Bytes data = pattern(me(), size);
    put(1, attached.pair_to(device), next(), device.at(next()), data.data(), size);
    barrier();
    EXPECT_TRUE(device.holds(0, pattern(previous(), size)));
    EXPECT_TRUE(
        holds(fetch(next(), device.at(next()), size, attached.pair_to(device)).data(), data));
    barrier();
  }
}

TEST_F(Transfers, ASourceMayChangeOnceItsPutIsLocallyComplete) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    uint64_t round = 0;
    for (const size_t size : {size_t{40}, kMiB + 3}) {
      gex_Event_t source_free = GEX_EVENT_INVALID;
      for (gex_Event_t* option : {GEX_EVENT_NOW, GEX_EVENT_GROUP, &source_free}) {
        local.write(0, pattern(++round + me(), size));
        gex_TM_t pair = local.pair_to(remote);
        gex_Event_t done = GEX_EVENT_INVALID;
        if (option == GEX_EVENT_GROUP) {
          gex_RMA_PutNBI(pair, next(), remote.at(next(), kFar), local.at(me()), size, option, 0);
          gex_NBI_Wait(GEX_EC_LC, 0);
        } else {
          done =
              gex_RMA_PutNB(pair, next(), remote.at(next(), kFar), local.at(me()), size, option, 0);
          gex_Event_Wait(source_free);
        }
        local.write(0, Bytes(size));
        gex_Event_Wait(done);
        gex_NBI_Wait(GEX_EC_PUT, 0);
        barrier();
        EXPECT_TRUE(remote.holds(kFar, pattern(round + previous(), size)));
        barrier();
      }
    }
  });
}

TEST_F(Transfers, ThousandsMayBeInFlightAndAnImmediateOneIsDoneWholeOrNotAtAll) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    constexpr size_t kCount = 1500;
    constexpr size_t kEach = 24;
    const Bytes data = pattern(me(), kCount * kEach);
    local.write(0, data);
    remote.write(kFar, Bytes(data.size()));
    barrier();
    uint8_t* const here = local.at(me());
    uint8_t* const there = remote.at(next(), kFar);
    gex_TM_t pair = local.pair_to(remote);
    Bytes expected = data;
    for (size_t at = 0; at < data.size(); at += kEach) {
      const gex_Flags_t flags = at % (2 * kEach) == 0 ? GEX_FLAG_IMMEDIATE : 0;
      if (gex_RMA_PutNBI(pair, next(), there + at, here + at, kEach, GEX_EVENT_DEFER, flags) == 0)
        continue;
      EXPECT_EQ(flags, GEX_FLAG_IMMEDIATE);
      std::fill_n(&expected[at], kEach, 0);
    }
    gex_NBI_Wait(GEX_EC_PUT, 0);
    local.write(0, Bytes(data.size(), 1));
    get(0, pair, here, next(), there, data.size());
    EXPECT_TRUE(local.holds(0, expected));
    barrier();
  });
}

TEST_F(Transfers, ThreadsMayTransferAtOnce) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    constexpr unsigned kThreads = 3;
    constexpr size_t kShare = 700 * kKiB;
    const Bytes data = pattern(me(), kThreads * kShare);
    local.write(0, data);
    on_threads(kThreads, [&](unsigned thread) {
      Random random(thread);
      for (size_t at = thread * kShare, end = at + kShare, size = 0; at < end; at += size) {
        size = std::min(end - at, 1 + random.below(random.coin() ? 100 : 400 * kKiB));
        gex_TM_t pair = local.pair_to(remote);
        put(random.below(3), pair, next(), remote.at(next(), kFar + at), local.at(me(), at), size);
        get(random.below(3), pair, local.at(me(), data.size() + at), next(),
            remote.at(next(), kFar + at), size);
      }
    });
    EXPECT_TRUE(local.holds(data.size(), data));
    barrier();
  });
}

TEST_F(Transfers, TheTargetNeedNotPoll) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    for (const Rank idle : near_and_far()) {
      while_not_polling(idle, 0, [&] {
        for (const size_t size : {size_t{8}, 2 * kMiB + 1}) {
          const Bytes data = pattern(idle, size);
          local.write(0, data);
          put(0, local.pair_to(remote), idle, remote.at(idle, kFar), local.at(0), size);
          get(0, local.pair_to(remote), local.at(0, size), idle, remote.at(idle, kFar), size);
          EXPECT_TRUE(local.holds(size, data));
        }
      });
    }
  });
}

TEST_F(Transfers, APutAcrossTheNetworkLandsWhileItsSenderDoesNotPoll) {
  const Memory device(kDevice);
  const Rank last = ranks() - 1;
  const uint64_t apart = me() == 0 && !is_neighbour(last);
  uint64_t across = 0;
  gex_Event_Wait(gex_Coll_BroadcastNB(world(), 0, &across, &apart, sizeof apart, 0));
  if (!across) GTEST_SKIP() << "there is no network";
  const Bytes data = pattern(7, 10 * kMiB);
  device.write(0, me() == 0 ? data : Bytes(data.size()));
  const auto start = [&] {
    gex_RMA_PutNBI(device.pair_to(device), last, device.at(last), device.at(0), data.size(),
                   GEX_EVENT_DEFER, 0);
  };
  const auto await_data = [&] {
    while (!device.holds(0, data)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  while_not_polling(0, last, await_data, start, [] { gex_NBI_Wait(GEX_EC_PUT, 0); });
}

TEST_F(Transfers, AValueIsInHostMemoryWhateverTheLocalEndpointHas) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    gex_TM_t pair = local.pair_to(remote);
    gex_RMA_PutNBIVal(pair, next(), remote.at(next(), kFar), 0x01020304 + me(), 4, 0);
    gex_NBI_Wait(GEX_EC_PUT, 0);
    EXPECT_EQ(gex_RMA_GetBlockingVal(pair, next(), remote.at(next(), kFar), 4, 0),
              0x01020304 + me());
    barrier();
  });
}

TEST_F(Transfers, StridedOnesMoveOnlyTheirRows) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    constexpr size_t kRow = 72;
    constexpr size_t kRows = 20;
    constexpr ptrdiff_t kPacked = kRow;
    constexpr ptrdiff_t kSpread = 3 * kRow;
    const Bytes data = pattern(me(), kRow * kRows);
    local.write(0, data);
    remote.write(kFar, Bytes(kRows * kSpread));
    barrier();
    gex_TM_t pair = local.pair_to(remote);
    gex_VIS_StridedPutBlocking(pair, next(), remote.at(next(), kFar), &kSpread, local.at(me()),
                               &kPacked, kRow, &kRows, 1, 0);
    barrier();
    const Bytes theirs = pattern(previous(), data.size());
    Bytes expected(kRows * kSpread);
    for (size_t row = 0; row < kRows; ++row)
      std::copy_n(&theirs[row * kRow], kRow, &expected[row * kSpread]);
    EXPECT_TRUE(remote.holds(kFar, expected));
    local.write(0, Bytes(data.size()));
    gex_VIS_StridedGetBlocking(pair, local.at(me()), &kPacked, next(), remote.at(next(), kFar),
                               &kSpread, kRow, &kRows, 1, 0);
    EXPECT_TRUE(local.holds(0, data));
    barrier();
  });
}

struct {
  std::atomic<void*> landed, echoed;
  uint8_t* echo_to = nullptr;
} longs;

const Handler kEchoed(
    +[](gex_Token_t, void* data, size_t) { longs.echoed = data; },
    GEX_FLAG_AM_REPLY | GEX_FLAG_AM_LONG, 0);
const Handler kEcho(
    +[](gex_Token_t token, void* data, size_t size) {
      gex_AM_ReplyLong0(token, kEchoed, data, size, longs.echo_to, GEX_EVENT_NOW, 0);
      longs.landed = data;
    },
    GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_LONG, 0);

TEST_F(Transfers, ALongHasLandedWhenItsHandlerRuns) {
  for_each_pair([](const Memory& local, const Memory& remote) {
    for (const size_t size : {size_t{100}, 400 * kKiB}) {
      const Bytes data = pattern(me() + size, size);
      local.write(0, data);
      longs.landed = longs.echoed = nullptr;
      longs.echo_to = local.at(previous(), kMiB);
      barrier();
      gex_AM_RequestLong0(local.pair_to(remote), next(), kEcho, local.at(me()), size,
                          remote.at(next(), kFar), GEX_EVENT_NOW, 0);
      GASNET_BLOCKUNTIL(longs.landed && longs.echoed);
      EXPECT_EQ(longs.landed, remote.at(me(), kFar));
      EXPECT_EQ(longs.echoed, local.at(me(), kMiB));
      EXPECT_TRUE(local.holds(kMiB, data));
      barrier();
    }
  });
}

}  // namespace
}  // namespace nabe::behaviour
