// Progress: back-pressure, floods, threads, and what happens while a rank does not poll.
#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <malloc.h>

#include <array>
#include <chrono>
#include <latch>
#include <thread>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

std::atomic<uint64_t> handled, answered;

class Progress : public InJob {
  void SetUp() override {
    handled = answered = 0;
    InJob::SetUp();
  }
};

const Handler kShort(+[](gex_Token_t) { ++handled; }, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);
const Handler kNothing(+[](gex_Token_t) {}, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);
const Handler kPayload(
    +[](gex_Token_t, void*, size_t) { ++handled; }, GEX_FLAG_AM_MEDLONG | GEX_FLAG_AM_REQUEST, 0);

const Handler kAnswer(
    +[](gex_Token_t, void* data, size_t size, gex_AM_Arg_t stream) {
      EXPECT_TRUE(holds(data, pattern(stream, size)));
      ++answered;
    },
    GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REPLY, 1);

const Handler kEcho(
    +[](gex_Token_t token, void* data, size_t size, gex_AM_Arg_t stream) {
      gex_AM_ReplyMedium1(token, kAnswer, data, size, GEX_EVENT_NOW, 0, stream);
      ++handled;
    },
    GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQUEST, 1);

// Sends `count` requests to each rank, of mostly small sizes.
void flood(unsigned stream, unsigned count) {
  Random random(stream << 8 | me());
  for (unsigned i = 0; i < count * ranks(); ++i) {
    const size_t size = random.below(random.below(50) == 0 ? 65417 : random.pick({1, 40, 600}));
    const auto name = static_cast<gex_AM_Arg_t>(random());
    gex_AM_RequestMedium1(world(), next(i), kEcho, pattern(name, size).data(), size, GEX_EVENT_NOW,
                          0, name);
  }
}

void expect_all_answered(uint64_t count) {
  GASNET_BLOCKUNTIL(answered >= count && handled >= count);
  barrier();
  EXPECT_EQ(answered, count);
  EXPECT_EQ(handled, count);
}

// Rank 1 sends `count` requests while rank 0 does not poll. After each, one `call` must handle it.
void expect_each_handled_by(uint64_t count, const std::function<void()>& call) {
  for (uint64_t sent = 1; sent <= count; ++sent) {
    while_not_polling(
        0, 1, [] { gex_AM_RequestShort0(world(), 0, kShort, 0); }, [] {},
        [&] {
          call();
          EXPECT_EQ(handled, sent);
        });
  }
}

// A queue of two moves only when both ends are running, which is slow with more ranks than CPUs.
unsigned scaled(unsigned count) { return count / ranks() / (getenv("NABE_QUEUE_DEPTH") ? 8 : 1); }

TEST_F(Progress, FloodsOfRequestsAndRepliesInAllDirectionsFinish) {
  flood(0, scaled(6000));
  expect_all_answered(scaled(6000) * ranks());
}

TEST_F(Progress, ThreadsSendAndPollAtOnce) {
  constexpr unsigned kThreads = 4;
  const uint64_t total = kThreads * scaled(1200) * ranks();
  on_threads(kThreads + 1, [&](unsigned thread) {
    if (thread < kThreads) flood(thread, scaled(1200));
    if (thread % 2 == 1) GASNET_BLOCKUNTIL(answered >= total);
    while (answered < total) gasnet_AMPoll();
  });
  expect_all_answered(total);
}

// Most of them stand aside, and each must still notice its own turn.
TEST_F(Progress, ManyIdleThreadsEachSeeTheirConditionWhileAnotherCommunicates) {
  constexpr unsigned kIdle = 12;
  constexpr unsigned kEach = 20;
  on_threads(kIdle + 1, [](unsigned thread) {
    if (thread != kIdle) {
      GASNET_BLOCKUNTIL(answered >= uint64_t{thread + 1} * kEach);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (uint64_t sent = 1; sent <= uint64_t{kIdle} * kEach; ++sent) {
      gex_AM_RequestMedium1(world(), next(), kEcho, nullptr, 0, GEX_EVENT_NOW, 0, 0);
      GASNET_BLOCKUNTIL(answered == sent);
    }
  });
  expect_all_answered(uint64_t{kIdle} * kEach);
}

TEST_F(Progress, MessagesOutliveMoreThreadsThanThereAreLanes) {
  constexpr unsigned kThreads = 24;
  constexpr unsigned kWaves = 2;
  for (unsigned wave = 0; wave < kWaves; ++wave) {
    on_threads(kThreads, [](unsigned thread) { flood(thread, scaled(100)); });
  }
  expect_all_answered(uint64_t{kWaves} * kThreads * scaled(100) * ranks());
}

gex_HSL_t lock = GEX_HSL_INITIALIZER;
uint64_t guarded_count = 0;

void count_under_lock() {
  gex_HSL_Lock(&lock);
  const uint64_t before = guarded_count;
  if (before % 512 == 0) std::this_thread::yield();
  guarded_count = before + 1;
  gex_HSL_Unlock(&lock);
}

const Handler kLocked(
    +[](gex_Token_t) {
      count_under_lock();
      ++handled;
    },
    GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);

TEST_F(Progress, AHandlerSafeLockExcludesThreadsAndHandlers) {
  const unsigned times = scaled(1000);
  on_threads(3, [&](unsigned /*thread*/) {
    for (unsigned i = 0; i < times; ++i) {
      gex_AM_RequestShort0(world(), next(), kLocked, 0);
      count_under_lock();
    }
  });
  GASNET_BLOCKUNTIL(handled == 3 * times);
  EXPECT_EQ(std::exchange(guarded_count, 0), 6 * times);
}

TEST_F(Progress, TrylockFailsOnlyWhileTheLockIsHeld) {
  gex_HSL_t own;
  gex_HSL_Init(&own);
  EXPECT_EQ(gex_HSL_Trylock(&own), GASNET_OK);
  on_threads(1, [&](unsigned) { EXPECT_EQ(gex_HSL_Trylock(&own), GASNET_ERR_NOT_READY); });
  gex_HSL_Unlock(&own);
  gex_HSL_Destroy(&own);
}

// `attempt` sends one message to the rank that it is given, or returns false.
void expect_back_pressure(const std::function<bool(Rank)>& attempt) {
  constexpr uint64_t kUnbounded = 1'000'000;
  for (const Rank target : near_and_far()) {
    auto* sent = reinterpret_cast<uint64_t*>(area(target));
    handled = 0;
    while_not_polling(target, 0, [&] {
      uint64_t count = 0;
      while (count < kUnbounded && attempt(target)) ++count;
      EXPECT_LT(count, kUnbounded) << "rank " << target << " never pushed back";
      // Once the target polls again, one more gets through.
      gex_RMA_PutBlockingVal(world(), target, sent, count + 1, 8, 0);
    });
    if (me() == 0) GASNET_BLOCKUNTIL(attempt(target));
    if (me() == target) GASNET_BLOCKUNTIL(handled >= *sent);
    barrier();
    EXPECT_EQ(handled, me() == target ? *sent : 0);
  }
}

TEST_F(Progress, AnImmediateSendFailsWhenItsTargetIsFullAndThenSendsNothing) {
  if (ranks() == 1 || has_polling_threads()) GTEST_SKIP() << "it needs a peer that does not poll";
  const Bytes data(100 * kKiB);
  expect_back_pressure(
      [](Rank to) { return gex_AM_RequestShort0(world(), to, kShort, GEX_FLAG_IMMEDIATE) == 0; });
  for (const size_t size : {100, 30000}) {
    expect_back_pressure([&](Rank to) {
      return gex_AM_RequestMedium0(world(), to, kPayload, data.data(), size, GEX_EVENT_NOW,
                                   GEX_FLAG_IMMEDIATE) == 0;
    });
  }
  expect_back_pressure([&](Rank to) {
    return gex_AM_RequestLong0(world(), to, kPayload, data.data(), 3000, area(to, 8), GEX_EVENT_NOW,
                               GEX_FLAG_IMMEDIATE) == 0;
  });
  expect_back_pressure([](Rank to) {
    gex_AM_SrcDesc_t sd = gex_AM_PrepareRequestMedium(world(), to, nullptr, 500, 9000, nullptr,
                                                      GEX_FLAG_IMMEDIATE, 0);
    if (sd) gex_AM_CommitRequestMedium0(sd, kPayload, 500);
    return sd != GEX_AM_SRCDESC_NO_OP;
  });
}

TEST_F(Progress, ABurstArrivesAfterItsSenderHasStoppedCalling) {
  if (ranks() == 1 || getenv("NABE_QUEUE_DEPTH")) GTEST_SKIP() << "a peer must hold the burst";
  constexpr uint64_t kBurst = 20;
  for (const Rank target : near_and_far()) {
    auto* words = reinterpret_cast<uint64_t*>(area(target));
    const auto send = [&] {
      for (uint64_t i = 0; i < kBurst; ++i) {
        gex_AM_RequestShort0(world(), target, kShort, 0);
        gex_RMA_PutNBIVal(world(), target, words + i, i + 1, 8, 0);
      }
    };
    const auto receive = [&] {
      GASNET_BLOCKUNTIL(handled == kBurst);
      for (uint64_t i = 0; i < kBurst; ++i) GASNET_BLOCKUNTIL(std::atomic_ref(words[i]) == i + 1);
    };
    while_not_polling(0, target, receive, send);
    gex_NBI_Wait(GEX_EC_ALL, 0);
  }
}

bool first_two_are_neighbours() {
  std::array<gasnet_nodeinfo_t, 2> places = {};
  gasnet_getNodeInfo(places.data(), places.size());
  return places[0].supernode == places[1].supernode;
}

// UPC++ frees a large message's buffer when its answer arrives, and does not poll between sends.
TEST_F(Progress, EachRequestOfASlowSenderPolls) {
  if (ranks() == 1 || !first_two_are_neighbours() || has_polling_threads())
    GTEST_SKIP() << "it needs a neighbour, and no other thread that polls";
  const auto send_slowly = [] {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    gex_AM_RequestShort0(world(), 0, kNothing, 0);
  };
  for (int i = 0; me() == 0 && i < 300; ++i) send_slowly();
  expect_each_handled_by(2, send_slowly);
}

TEST_F(Progress, ARankThatComputesServesRmaAndAtomicsButRunsNoHandler) {
  if (ranks() == 1) GTEST_SKIP() << "it needs a peer";
  gex_AD_t domain = GEX_AD_INVALID;
  gex_AD_Create(&domain, world(), GEX_DT_U64, GEX_OP_FADD, 0);
  for (const Rank target : near_and_far()) {
    const auto work = [&] {
      gex_AM_RequestShort0(world(), target, kShort, 0);
      for (const size_t size : {size_t{8}, 5 * kKiB, kMiB}) {
        Bytes data = pattern(size, size);
        gex_RMA_PutBlocking(world(), target, area(target, 64), data.data(), size, 0);
        EXPECT_TRUE(holds(fetch(target, area(target, 64), size).data(), data));
      }
      for (uint64_t i = 0; i < 3; ++i) {
        uint64_t old = 99;
        gex_Event_Wait(gex_AD_OpNB_U64(domain, &old, target, area(target), GEX_OP_FADD, 1, 0, 0));
        EXPECT_EQ(old, i);
      }
    };
    while_not_polling(target, 0, work, [] {}, [] { EXPECT_LE(handled, has_polling_threads()); });
    if (me() == target) GASNET_BLOCKUNTIL(handled == 1);
  }
  gex_AD_Destroy(domain);
}

TEST_F(Progress, APollingThreadAnswersWhileItsRankComputes) {
  if (ranks() == 1 || !has_polling_threads()) GTEST_SKIP() << "it needs a peer's polling thread";
  for (const Rank target : near_and_far()) {
    const auto work = [&] {
      // Long enough for the thread to have fallen asleep.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      answered = 0;
      gex_AM_RequestMedium1(world(), target, kEcho, nullptr, 0, GEX_EVENT_NOW, 0, 0);
      GASNET_BLOCKUNTIL(answered == 1);
    };
    while_not_polling(target, 0, work);
    if (me() == target) GASNET_BLOCKUNTIL(handled == 1);
  }
}

// Only with a lane do more than a ring's 192 small messages fit.
TEST_F(Progress, ThreadsThatHaveSentAndParkedGiveUpTheirLanes) {
  if (ranks() == 1 || !first_two_are_neighbours() || has_polling_threads() ||
      getenv("NABE_QUEUE_DEPTH"))
    GTEST_SKIP() << "it needs a neighbour with whole queues, and no other thread that polls";
  constexpr unsigned kThreads = 10;
  const auto pass_time = [] {
    const auto later = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    GASNET_BLOCKUNTIL(std::chrono::steady_clock::now() > later);
    barrier();
  };
  pass_time();  // for this thread's own lane to go
  std::latch sent(me() == 0 ? kThreads : 0);
  std::latch released(1);
  std::vector<std::jthread> parked(me() == 0 ? kThreads : 0);
  for (std::jthread& thread : parked) {
    thread = std::jthread([&] {
      for (int i = 0; i < 40; ++i) gex_AM_RequestShort0(world(), 1, kNothing, 0);
      sent.count_down();
      released.wait();
    });
  }
  sent.wait();
  uint32_t fitted = 0;
  for (int attempt = 0; attempt < 40 && fitted < 400; ++attempt) {
    pass_time();
    while_not_polling(1, 0, [&] {
      for (fitted = 0; gex_AM_RequestShort0(world(), 1, kNothing, GEX_FLAG_IMMEDIATE) == 0;)
        ++fitted;
    });
    gex_Event_Wait(gex_Coll_BroadcastNB(world(), 0, &fitted, &fitted, sizeof fitted, 0));
  }
  EXPECT_GE(fitted, 400U);
  released.count_down();
}

TEST_F(Progress, MessagesThatWaitKeepNoneOfThePutsThatCameWithThem) {
  const Rank target = ranks() - 1;
  if (ranks() == 1 || getenv("NABE_QUEUE_DEPTH")) GTEST_SKIP() << "a peer must hold the burst";
  constexpr unsigned kCount = 400;
  const Bytes data(4000);
  const auto send = [&] {
    for (unsigned i = 0; i < kCount; ++i) {
      for (int put = 0; put < 14; ++put)
        gex_RMA_PutNBI(world(), target, area(target), data.data(), data.size(), GEX_EVENT_NOW, 0);
      if (!is_neighbour(target)) gex_AM_RequestShort0(world(), target, kNothing, 0);
    }
    gex_NBI_Wait(GEX_EC_PUT, 0);
  };
  size_t before = 0;
  while_not_polling(
      target, 0, send, [&] { before = mallinfo2().uordblks; },
      [&] { EXPECT_LT(mallinfo2().uordblks, before + 4 * kMiB); });
}

TEST_F(Progress, OnePollFindsANeighboursMessageOnAnIdleRingOrInALane) {
  if (ranks() == 1 || !first_two_are_neighbours() || has_polling_threads())
    GTEST_SKIP() << "it needs a neighbour, and no other thread that polls";
  // Idle queues are given up within this time.
  const auto later = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  while (std::chrono::steady_clock::now() < later) gasnet_AMPoll();
  expect_each_handled_by(20, [] { gasnet_AMPoll(); });
}

}  // namespace
}  // namespace nabe::behaviour
