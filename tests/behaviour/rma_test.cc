// Contiguous put and get, and the events that complete them.
#include <sys/mman.h>

#include <array>
#include <cstring>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Rma = InJob;

constexpr std::array<size_t, 14> kSizes = {0,  1,    2,    3,     4,     8,     16,
                                           17, 4096, 4097, 65400, 65536, 65537, 300001};
constexpr size_t kShare = 2 * kMiB;  // of each segment, for each rank that writes to it

uint8_t* mine_at(Rank rank) { return area(rank, me() * kShare); }

// Starts a put of each size to each rank, at odd addresses, then checks them and the gaps between.
void expect_puts(
    const std::function<void(Rank, void*, Bytes&)>& start,
    const std::function<void()>& finish = [] {}) {
  static uint64_t stream = 0;
  for (Rank rank = 0; rank < ranks(); ++rank) {
    Bytes expected(600 * kKiB);
    gex_RMA_PutBlocking(world(), rank, mine_at(rank), expected.data(), expected.size(), 0);
    std::array<Bytes, kSizes.size()> sources;
    for (size_t i = 0, at = 1; i < kSizes.size(); at += kSizes[i++] + 3) {
      sources[i] = pattern(++stream, kSizes[i]);
      std::ranges::copy(sources[i], &expected[at]);
      start(rank, mine_at(rank) + at, sources[i]);
    }
    finish();
    EXPECT_TRUE(holds(fetch(rank, mine_at(rank), expected.size()).data(), expected))
        << "at rank " << rank;
  }
}

void spoil(Bytes& source) { std::ranges::fill(source, 0xee); }
void wait_for_puts() { gex_NBI_Wait(GEX_EC_PUT, 0); }

TEST_F(Rma, ABlockingPutIsCompleteOnReturn) {
  expect_puts([](Rank rank, void* to, Bytes& from) {
    EXPECT_EQ(gex_RMA_PutBlocking(world(), rank, to, from.data(), from.size(), 0), 0);
    spoil(from);
  });
}

TEST_F(Rma, AnImplicitPutFreesItsSourceWhenAsked) {
  for (gex_Event_t* lc : {GEX_EVENT_NOW, GEX_EVENT_GROUP, GEX_EVENT_DEFER}) {
    expect_puts(
        [&](Rank rank, void* to, Bytes& from) {
          EXPECT_EQ(gex_RMA_PutNBI(world(), rank, to, from.data(), from.size(), lc, 0), 0);
          if (lc == GEX_EVENT_GROUP) gex_NBI_Wait(GEX_EC_LC, 0);
          if (lc != GEX_EVENT_DEFER) spoil(from);
        },
        wait_for_puts);
  }
}

TEST_F(Rma, AnExplicitPutFreesItsSourceWhenAsked) {
  gex_Event_t local = GEX_EVENT_NO_OP;
  for (gex_Event_t* lc : {GEX_EVENT_NOW, &local, GEX_EVENT_DEFER}) {
    std::vector<gex_Event_t> events;
    expect_puts(
        [&](Rank rank, void* to, Bytes& from) {
          events.push_back(gex_RMA_PutNB(world(), rank, to, from.data(), from.size(), lc, 0));
          if (lc == &local) gex_Event_Wait(local);
          if (lc != GEX_EVENT_DEFER) spoil(from);
        },
        [&] { gex_Event_WaitAll(events.data(), events.size(), 0); });
    EXPECT_EQ(events, std::vector(events.size(), GEX_EVENT_INVALID));
  }
}

TEST_F(Rma, AnImmediatePutIsWholeOrNotStarted) {
  expect_puts(
      [](Rank rank, void* to, Bytes& from) {
        GASNET_BLOCKUNTIL(gex_RMA_PutNBI(world(), rank, to, from.data(), from.size(),
                                         GEX_EVENT_DEFER, GEX_FLAG_IMMEDIATE) == 0);
      },
      wait_for_puts);
}

TEST_F(Rma, AnAccessRegionCollectsItsOperationsAndHasLeaves) {
  expect_puts([](Rank rank, void* to, Bytes& from) {
    uint64_t fetched = 1;
    gex_NBI_BeginAccessRegion(0);
    gex_RMA_PutNBI(world(), rank, to, from.data(), from.size(), GEX_EVENT_GROUP, 0);
    gex_RMA_GetNBI(world(), &fetched, rank, mine_at(rank), 1, 0);
    gex_Event_t region = gex_NBI_EndAccessRegion(0);
    EXPECT_EQ(gex_NBI_Test(GEX_EC_ALL, 0), GASNET_OK) << "the region's work is not the thread's";
    gex_Event_Wait(gex_Event_QueryLeaf(region, GEX_EC_LC));
    spoil(from);
    gex_Event_Wait(gex_Event_QueryLeaf(region, GEX_EC_GET));
    EXPECT_EQ(fetched, 0U);
    gex_Event_Wait(region);
  });
}

TEST_F(Rma, GetsOfEveryFormFillOnlyTheirDestination) {
  const Bytes own = pattern(me(), kMiB);
  std::ranges::copy(own, area(me()));
  barrier();
  for (Rank rank = 0; rank < ranks(); ++rank) {
    const Bytes theirs = pattern(rank, kMiB);
    for (const nabe_mode mode : {NABE_BLOCKING, NABE_NB, NABE_NBI}) {
      Bytes expected(kMiB);
      Bytes got(kMiB);
      std::vector<gex_Event_t> events;
      for (size_t i = 0, at = 1; i < kSizes.size(); at += kSizes[i++] + 3) {
        std::copy_n(&theirs[at + i], kSizes[i], &expected[at]);
        void* from = area(rank, at + i);
        if (mode == NABE_BLOCKING) gex_RMA_GetBlocking(world(), &got[at], rank, from, kSizes[i], 0);
        if (mode == NABE_NBI) gex_RMA_GetNBI(world(), &got[at], rank, from, kSizes[i], 0);
        if (mode == NABE_NB) {
          events.push_back(gex_RMA_GetNB(world(), &got[at], rank, from, kSizes[i], 0));
        }
      }
      gex_NBI_Wait(GEX_EC_GET, 0);
      GASNET_BLOCKUNTIL(gex_Event_TestAll(events.data(), events.size(), 0) == GASNET_OK);
      EXPECT_TRUE(holds(got.data(), expected)) << "from rank " << rank << " in mode " << mode;
    }
  }
}

TEST_F(Rma, AValueMovesItsLowBytesAndComesBackZeroExtended) {
  constexpr gex_RMA_Value_t kValue = 0x8899aabbccddeeff;
  for (size_t size = 1; size <= 8; ++size) {
    uint8_t* to = area(next(), size * 64);
    gex_RMA_PutBlockingVal(world(), next(), to, kValue, size, 0);
    gex_RMA_PutNBIVal(world(), next(), to + 8, kValue, size, 0);
    gex_Event_Wait(gex_RMA_PutNBVal(world(), next(), to + 16, kValue, size, 0));
    wait_for_puts();
    const gex_RMA_Value_t low = kValue & ~gex_RMA_Value_t{0} >> (64 - 8 * size);
    for (const size_t at : {0, 8, 16}) {
      EXPECT_EQ(gex_RMA_GetBlockingVal(world(), next(), to + at, 8, 0), low);
    }
    EXPECT_EQ(gex_RMA_GetBlockingVal(world(), next(), to, 1, 0), 0xffU);
  }
}

TEST_F(Rma, ASourceMayBeReadOnly) {
  const Bytes data = pattern(me(), kMiB);
  void* source = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(source, data.data(), kMiB);
  EXPECT_EQ(mprotect(source, kMiB, PROT_READ), 0);
  for (const size_t size : {size_t{8}, 100 * kKiB, kMiB}) {
    gex_Event_Wait(gex_RMA_PutNB(world(), next(), area(next()), source, size, GEX_EVENT_DEFER, 0));
    EXPECT_TRUE(holds(fetch(next(), area(next()), size).data(), {data.data(), size}));
  }
  munmap(source, kMiB);
}

TEST_F(Rma, ACompletedPutIsVisibleToWhoeverHearsOfIt) {
  for (const size_t size : {size_t{8}, 3 * kKiB, 5 * kMiB}) {
    const Bytes data = pattern(me() + size, size);
    gex_RMA_PutNBI(world(), next(), area(next()), data.data(), size, GEX_EVENT_DEFER, 0);
    wait_for_puts();
    barrier();
    EXPECT_TRUE(holds(area(me()), pattern(previous() + size, size)));
    barrier();
  }
}

TEST_F(Rma, WaitSomeClearsTheEventsThatAreDone) {
  std::vector<uint64_t> words(500, 1);
  std::vector<gex_Event_t> events;
  events.reserve(words.size());
  for (uint64_t& word : words) {
    events.push_back(gex_RMA_GetNB(world(), &word, next(), area(next()), 8, 0));
  }
  for (size_t cleared = std::ranges::count(events, nullptr); cleared < events.size();) {
    gex_Event_WaitSome(events.data(), events.size(), 0);
    const size_t before = std::exchange(cleared, std::ranges::count(events, nullptr));
    EXPECT_GT(cleared, before);
    for (size_t i = 0; i < events.size(); ++i) EXPECT_TRUE(events[i] || words[i] == 0);
  }
  EXPECT_EQ(gex_Event_TestSome(events.data(), events.size(), 0), GASNET_OK);
}

TEST_F(Rma, EachThreadWaitsForItsOwnImplicitOperations) {
  constexpr size_t kWords = 3000;
  on_threads(4, [](unsigned thread) {
    const Rank rank = next(thread);
    uint8_t* to = mine_at(rank) + thread * kWords * 8;
    const Bytes data = pattern(thread, kWords * 8);
    Bytes got(data.size());
    for (size_t at = 0; at < data.size(); at += 8) {
      gex_RMA_PutNBI(world(), rank, to + at, &data[at], 8, GEX_EVENT_DEFER, 0);
    }
    wait_for_puts();
    for (size_t at = 0; at < data.size(); at += 8) {
      gex_RMA_GetNBI(world(), &got[at], rank, to + at, 8, 0);
    }
    GASNET_BLOCKUNTIL(gex_NBI_Test(GEX_EC_GET, 0) == GASNET_OK);
    EXPECT_TRUE(holds(got.data(), data));
  });
}

TEST_F(Rma, Gasnet1PutsAndGetsMixWithTheRest) {
  std::vector<gasnet_handle_t> handles;
  expect_puts(
      [&](Rank node, void* to, Bytes& from) {
        if (from.size() % 2 == 0) return gasnet_put_nbi_bulk(node, to, from.data(), from.size());
        handles.push_back(gasnet_put_nb(node, to, from.data(), from.size()));
        spoil(from);
      },
      [&] {
        gasnet_wait_syncnbi_puts();
        while (gasnet_try_syncnb_all(handles.data(), handles.size()) != GASNET_OK) continue;
      });
  uint8_t* place = mine_at(next());
  gasnet_memset(next(), place, 7, kMiB + 5);
  EXPECT_TRUE(holds(fetch(next(), place, kMiB + 5).data(), Bytes(kMiB + 5, 7)));
  gasnet_put_val(next(), place, 0x1234, 2);
  EXPECT_EQ(gasnet_wait_syncnb_valget(gasnet_get_nb_val(next(), place, 3)), 0x071234U);

  // Its strided calls count the first dimension in bytes.
  std::array<uint8_t, 4> got = {};
  const std::array<size_t, 2> counts = {2, 2};
  const size_t to_stride = 2;
  const size_t from_stride = 9;
  gasnet_gets_bulk(got.data(), &to_stride, next(), place, &from_stride, counts.data(), 1);
  EXPECT_TRUE(holds(got.data(), Bytes{0x34, 0x12, 7, 7}));
}

std::atomic<int> stage;

const Handler kGasnet1Reply(
    +[](gasnet_token_t, void* data, size_t size, gasnet_handlerarg_t node) {
      EXPECT_EQ(data, area(me(), 64));
      EXPECT_EQ(std::string_view(static_cast<char*>(data), size), "hello");
      stage = node + 1;
    },
    GEX_FLAG_AM_LONG | GEX_FLAG_AM_REPLY, 1);

const Handler kGasnet1Request(
    +[](gasnet_token_t token, void* data, size_t size) {
      gasnet_node_t source = 0;
      EXPECT_EQ(gasnet_AMGetMsgSource(token, &source), GASNET_OK);
      gasnet_AMReplyLong1(token, kGasnet1Reply, data, size, area(source, 64), gasnet_mynode());
    },
    GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQUEST, 0);

TEST_F(Rma, Gasnet1MessagesReachTheSameHandlers) {
  stage = 0;
  EXPECT_EQ(gasnet_AMRequestMedium0(next(), kGasnet1Request, "hello", 5), GASNET_OK);
  GASNET_BLOCKUNTIL(stage != 0);
  EXPECT_EQ(static_cast<Rank>(stage), next() + 1);
}

}  // namespace
}  // namespace nabe::behaviour
