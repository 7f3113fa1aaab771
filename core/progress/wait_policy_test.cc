#include "core/progress/wait_policy.h"

#include <gtest/gtest.h>

namespace nabe {
namespace {

constexpr int64_t kMicrosecond = 1'000, kMillisecond = 1'000'000;

class Waits : public testing::Test {
 protected:
  Waits() { policy.set_crowding(2, 1, 2); }

  Rest choose() {
    return policy.choose(wait, now, company, [this] {
      ++looks;
      return shortage;
    });
  }
  void yield(int64_t length) {
    policy.note_yield(now, length, [this] { return rival_has_finished; });
    now += length;
  }
  // Plays one wait, whose yields each take `length`, up to its first sleep. Returns how many it
  // made.
  int yields_before_sleep(int64_t length) {
    int yields = 0;
    for (wait = {}; choose() == Rest::kYield; ++yields) yield(length);
    return yields;
  }
  int64_t sleep_time_at(int64_t age, bool announced = false) const {
    return policy.sleep_time(wait, wait.since + age, company, announced);
  }
  // Plays a wait beside a thread that handles a message in each microsecond, until it stops
  // yielding.
  Rest wait_beside_work() {
    for (wait = {};; yield(kMicrosecond), ++company.work) {
      if (const Rest rest = choose(); rest != Rest::kYield) return rest;
    }
  }

  WaitPolicy policy;
  Wait wait = {};
  int64_t now = 1000 * kMillisecond;
  Company company = {};
  Shortage shortage = Shortage::kNone;
  int looks = 0;
  bool rival_has_finished = false;
};

TEST_F(Waits, SpinOnlyWithACpuToThemselves) {
  EXPECT_FALSE(policy.crowded());
  EXPECT_GT(policy.spins(), policy.eager_spins());
  EXPECT_GT(policy.eager_spins(), 0U);
  policy.set_crowding(3, 1, 2);
  EXPECT_TRUE(policy.crowded());
  EXPECT_EQ(policy.spins() + policy.eager_spins(), 0U);
  policy.set_alone(true);
  EXPECT_GT(policy.spins(), 0U);
}

TEST_F(Waits, StayAwakeUntilAWakingIsLittleBesideTheWait) {
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 70'000);
  EXPECT_LE(looks, 5) << "each look at the host is slow";
  now += kMillisecond;
  EXPECT_EQ(choose(), Rest::kSleep) << "a wait that has slept goes on sleeping";
}

TEST_F(Waits, SleepSoonWhereTheJobNeedsTheCpu) {
  shortage = Shortage::kInJob;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 2100);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 700);
  shortage = Shortage::kNone;
  EXPECT_EQ(choose(), Rest::kSleep);
}

TEST_F(Waits, SleepSoonWhereTheyAreInTheWayOfAnExchange) {
  shortage = Shortage::kExchange;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 700);
}

TEST_F(Waits, SleepSoonWhereTheHostStaysBusyButNotForAThreadThatPassesThrough) {
  shortage = Shortage::kOnHost;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 18'900);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 700);
  shortage = Shortage::kNone;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 70'000);
}

TEST_F(Waits, SleepSoonerWhenTheyShareACpu) {
  company.resting = 1;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 5000);
  company.resting = 0;
  policy.set_crowding(3, 1, 2);
  EXPECT_LT(yields_before_sleep(kMicrosecond), 6000);
  policy.set_alone(true);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 70'000);
}

TEST_F(Waits, SleepSoonerWhenTheProgramAsksThemToBlock) {
  policy.set_polite(true);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 20);
  EXPECT_FALSE(policy.spins_between_yields());
}

TEST_F(Waits, StandAsideWhileAnotherThreadPollsAndReturnWhenItStops) {
  company.resting = 59;
  EXPECT_EQ(wait_beside_work(), Rest::kStandAside);
  EXPECT_LT(now - wait.since, 2 * kMillisecond);
  wait.lag = Wait::kAside;
  EXPECT_EQ(sleep_time_at(9000 * kMillisecond), 6 * kMillisecond);
  now += kMillisecond;
  EXPECT_NE(choose(), Rest::kStandAside);
}

TEST_F(Waits, WithACpuOfTheirOwnStandAsideOnlyInPlaceOfSleeping) {
  policy.set_crowding(2, 1, 8);
  company.resting = 3;
  EXPECT_EQ(wait_beside_work(), Rest::kSleep);
  EXPECT_EQ(now - wait.since, WaitPolicy::kVigil);
  ++now;
  EXPECT_EQ(choose(), Rest::kStandAside);
}

TEST_F(Waits, GiveEveryRankOnACrowdedCpuSeveralTurnsBeforeTheySleep) {
  policy.set_crowding(200, 1, 2);
  EXPECT_GE(yields_before_sleep(100 * WaitPolicy::kTurnOfWaitingRank), 4);
}

TEST_F(Waits, StartAgainWhenAPollFindsWork) {
  yields_before_sleep(kMicrosecond);
  WaitPolicy::note_work(wait, 1);
  EXPECT_EQ(wait.spins, 0U);
  EXPECT_EQ(choose(), Rest::kYield);
}

TEST_F(Waits, LagBehindAStreamButNotBehindOneMessageOrALongBatch) {
  for (const auto& [messages, lags] :
       {std::pair{1U, false}, {2U, true}, {127U, true}, {512U, false}}) {
    wait = {};
    WaitPolicy::note_work(wait, messages);
    EXPECT_EQ(wait.lag != 0, lags) << messages;
  }
}

TEST_F(Waits, ForAPutSleepForUnderAFiveHundredthOfTheTimeWaitedAndYetCostLittle) {
  constexpr int64_t kCostOfASleep = 10 * kMicrosecond;
  int64_t cpu = WaitPolicy::kVigil;
  for (int64_t age = WaitPolicy::kVigil; age < 10'000 * kMillisecond;) {
    const int64_t length = sleep_time_at(age) + WaitPolicy::kOversleep;
    ASSERT_GT(sleep_time_at(age), 0);
    ASSERT_LT(length, age / 500);
    if ((age += length) < 2000 * kMillisecond) cpu += kCostOfASleep;
  }
  EXPECT_LT(cpu, 100 * kMillisecond);
}

TEST_F(Waits, OtherwiseSleepForAQuarterOfTheTimeWaitedWithinLimits) {
  EXPECT_EQ(sleep_time_at(0), 100 * kMicrosecond);
  EXPECT_EQ(sleep_time_at(8 * kMillisecond), 2 * kMillisecond);
  EXPECT_EQ(sleep_time_at(100 * kMillisecond, true), 4 * kMillisecond);
  policy.set_crowding(8, 1, 2);
  EXPECT_EQ(sleep_time_at(100 * kMillisecond), 16 * kMillisecond);
  policy.set_crowding(4096, 1, 2);
  EXPECT_EQ(sleep_time_at(9000 * kMillisecond), 100 * kMillisecond);
}

TEST_F(Waits, SleepForLongerTheMoreThreadsOfTheirProcessAreIdle) {
  company.resting = 9;
  EXPECT_EQ(sleep_time_at(0), kMillisecond);
  EXPECT_EQ(sleep_time_at(9000 * kMillisecond), 40 * kMillisecond);
  company.resting = 5000;
  EXPECT_EQ(sleep_time_at(0), 100 * kMillisecond);
}

TEST_F(Waits, GoOnYieldingAfterOneSlowYield) {
  yield(3 * kMillisecond);
  EXPECT_GT(yields_before_sleep(kMicrosecond), 0);
}

TEST_F(Waits, GoOnYieldingToANeighbourThatComputesAndThenWaitsToo) {
  rival_has_finished = true;
  for (int round = 0; round < 10; ++round, wait = {}) {
    EXPECT_EQ(choose(), Rest::kYield);
    yield(3 * kMillisecond);
  }
}

TEST_F(Waits, SleepAtOnceWhileAThreadThatComputesSharesTheCpuAndThenRecover) {
  EXPECT_EQ(yields_before_sleep(3 * kMillisecond), 2);
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 0);
  now += 4 * kMillisecond;
  EXPECT_EQ(yields_before_sleep(kMicrosecond), 70'000);
}

TEST_F(Waits, SleepAtOnceForLongerEachTimeThatItHasPaid) {
  int64_t period = 0;
  yields_before_sleep(3 * kMillisecond);
  for (int round = 0; round < 10; ++round) {
    const int64_t start = now;
    for (wait = {}; choose() == Rest::kSleep; wait = {}) now += 100 * kMicrosecond;
    EXPECT_TRUE(now - start > period || period == WaitPolicy::kLongestCrowdedSleep) << round;
    period = now - start;
    yield(3 * kMillisecond);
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
  policy.set_crowding(8, 1, 2);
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
