#include "core/progress/wait_policy.h"

#include <gtest/gtest.h>

namespace nabe {
namespace {

constexpr int64_t kMicrosecond = 1'000, kMillisecond = 1'000'000;

class Waits : public testing::Test {
 protected:
  Waits() { policy.set_crowding(2, 2); }

  // Plays one wait, whose yields each take `length`, up to its first sleep. Returns how many it
  // made.
  int yields_before_sleep(int64_t length) {
    int yields = 0;
    for (wait = {}; !policy.sleeps(wait, now); ++yields) {
      policy.note_yield(now, length);
      now += length;
    }
    return yields;
  }

  WaitPolicy policy;
  Wait wait = {};
  int64_t now = 1000 * kMillisecond;
};

TEST_F(Waits, SpinOnlyWithACpuToThemselves) {
  EXPECT_FALSE(policy.crowded());
  EXPECT_GT(policy.spins(), policy.eager_spins());
  EXPECT_GT(policy.eager_spins(), 0U);
  policy.set_crowding(3, 2);
  EXPECT_TRUE(policy.crowded());
  EXPECT_EQ(policy.spins() + policy.eager_spins(), 0U);
  policy.set_alone(true);
  EXPECT_GT(policy.spins(), 0U);
}

TEST_F(Waits, YieldForAMillisecondAndThenSleep) {
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 1001);
  EXPECT_TRUE(policy.sleeps(wait, now + kMillisecond)) << "a wait that has slept goes on sleeping";
}

TEST_F(Waits, SleepSoonerWhenTheProgramAsksThemToBlock) {
  policy.set_polite(true);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 21);
}

TEST_F(Waits, GiveEveryRankOnACrowdedCpuSeveralTurnsBeforeTheySleep) {
  policy.set_crowding(200, 2);
  EXPECT_GE(yields_before_sleep(100 * WaitPolicy::kTurnOfWaitingRank), 4);
}

TEST_F(Waits, StartAgainWhenAPollFindsWork) {
  yields_before_sleep(kMicrosecond);
  WaitPolicy::note_work(wait, 1);
  EXPECT_EQ(wait.spins, 0U);
  EXPECT_FALSE(policy.sleeps(wait, now));
}

TEST_F(Waits, LagBehindAStreamButNotBehindOneMessageOrALongBatch) {
  for (const auto& [messages, lags] :
       {std::pair{1U, false}, {2U, true}, {127U, true}, {512U, false}}) {
    wait = {};
    WaitPolicy::note_work(wait, messages);
    EXPECT_EQ(wait.lag != 0, lags) << messages;
  }
}

TEST_F(Waits, SleepForAQuarterOfTheTimeWaitedWithinLimits) {
  policy.sleeps(wait, now);
  EXPECT_EQ(policy.sleep_time(wait, now), 100 * kMicrosecond);
  EXPECT_EQ(policy.sleep_time(wait, now + 8 * kMillisecond), 2 * kMillisecond);
  EXPECT_EQ(policy.sleep_time(wait, now + 9000 * kMillisecond), 4 * kMillisecond);
  policy.set_crowding(8, 2);
  EXPECT_EQ(policy.sleep_time(wait, now + 9000 * kMillisecond), 16 * kMillisecond);
  policy.set_crowding(4096, 2);
  EXPECT_EQ(policy.sleep_time(wait, now + 9000 * kMillisecond), 100 * kMillisecond);
}

TEST_F(Waits, GoOnYieldingAfterOneSlowYield) {
  policy.note_yield(now, 3 * kMillisecond);
  now += 3 * kMillisecond;
  EXPECT_GT(yields_before_sleep(kMicrosecond), 0);
}

TEST_F(Waits, SleepAtOnceWhileAThreadThatComputesSharesTheCpuAndThenRecover) {
  EXPECT_EQ(yields_before_sleep(3 * kMillisecond), 2);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 0);
  now += 4 * kMillisecond;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 1001);
}

TEST_F(Waits, SleepAtOnceForLongerEachTimeThatItHasPaid) {
  int64_t period = 0;
  yields_before_sleep(3 * kMillisecond);
  for (int round = 0; round < 10; ++round) {
    const int64_t start = now;
    for (wait = {}; policy.sleeps(wait, now); wait = {}) now += 100 * kMicrosecond;
    EXPECT_TRUE(now - start > period || period == WaitPolicy::kLongestCrowdedSleep) << round;
    period = now - start;
    policy.note_yield(now, 3 * kMillisecond);
    now += 3 * kMillisecond;
  }
  EXPECT_EQ(period, WaitPolicy::kLongestCrowdedSleep);
}

TEST_F(Waits, OfAProgramsOwnPollsYieldMoreOftenInACrowd) {
  const auto yields = [&] {
    int count = 0;
    for (uint64_t polls = 1; polls <= 8192; ++polls) count += policy.yields_at(polls);
    return count;
  };
  EXPECT_EQ(yields(), 1);
  policy.set_crowding(8, 2);
  EXPECT_EQ(yields(), 128);
}

TEST(Senders, PollByTheTimeThatHasPassedButAtLeastEvery128Messages) {
  EXPECT_EQ(WaitPolicy::sends_until_poll(1, kMillisecond, false), 1U);
  EXPECT_EQ(WaitPolicy::sends_until_poll(10, 999, false), 20U);
  EXPECT_EQ(WaitPolicy::sends_until_poll(10, 9999, true), 32U);
  EXPECT_EQ(WaitPolicy::sends_until_poll(100, 0, false), 128U);
}

}  // namespace
}  // namespace nabe
