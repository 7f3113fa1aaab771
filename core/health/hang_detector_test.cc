#include "core/health/hang_detector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/health/inquiry.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

struct FakeWitness final : DepartureWitness {
  bool has_drained(Rank /*rank*/) override { return drained; }
  std::optional<uint64_t> inquire(Rank /*rank*/, uint32_t /*address*/) override {
    ++questions;
    return answer;
  }

  bool drained = false;
  std::optional<uint64_t> answer;
  int questions = 0;
};

// Rank 0 of a job of five, whose first three are on this host.
class Hangs : public testing::Test {
 protected:
  static constexpr Rank kFarRank = 4;

  static HostState::Facts facts() {
    HostState::Facts facts = {};
    facts.members = 3;
    facts.job_size = 5;
    return facts;
  }
  Hangs() {
    for (Rank rank = 0; RankState& state : host.records()) {
      state.rank = rank++;
      state.phase = Phase::kRunning;
    }
  }

  HostState host{facts()};
  FakeWitness witness;
  int abandoned = 0;
  HangDetector hangs{host, 0, [this] { ++abandoned; }};
};

TEST_F(Hangs, NobodyIsAskedUntilSomeRankHasLeft) {
  witness.answer = 7;
  EXPECT_FALSE(hangs.any_has_left());
  EXPECT_EQ(hangs.has_left(kFarRank, 0, witness), std::nullopt);
  EXPECT_EQ(witness.questions, 0);
  host.depart(host.records()[2]);
  EXPECT_EQ(hangs.has_left(kFarRank, 0, witness), 7U);
}

TEST_F(Hangs, ARankInItsExitHandlersMayStillDoItsPart) {
  witness.answer = 7;
  host.depart(host.records()[2]);
  host.records()[1].phase = Phase::kLeaving;
  EXPECT_FALSE(hangs.is_reported(1));
  EXPECT_EQ(hangs.has_left(1, 0, witness), std::nullopt);
  EXPECT_TRUE(hangs.is_reported(2));
}

TEST_F(Hangs, ARankThatHasLeftCountsOnlyOnceItsTransportHasAllThatItSent) {
  host.depart(host.records()[1]);
  EXPECT_EQ(hangs.has_left(1, 0, witness), std::nullopt);
  witness.answer = 3;
  EXPECT_EQ(hangs.has_left(1, 0, witness), 3U);
}

TEST_F(Hangs, ARankThatHasLeftStillServesItsMemoryUntilItsProcessEnds) {
  witness.drained = true;
  host.depart(host.records()[1]);
  EXPECT_FALSE(hangs.has_ended(1, witness));
  host.records()[1].ended = true;
  EXPECT_TRUE(hangs.has_ended(1, witness));
  EXPECT_FALSE(hangs.has_ended(kFarRank, witness));
}

TEST_F(Hangs, AnEndedProcessIsNotAskedButItsLastPacketsAreAwaited) {
  host.depart(host.records()[1]);
  host.records()[1].ended = true;
  EXPECT_EQ(hangs.has_left(1, 0, witness), std::nullopt);
  EXPECT_FALSE(hangs.has_ended(1, witness));
  witness.drained = true;
  EXPECT_EQ(hangs.has_left(1, 0, witness), kUnknownCount);
  EXPECT_EQ(witness.questions, 0);
}

TEST_F(Hangs, GivingUpFailsTheJobWithOneMessage) {
  testing::internal::CaptureStderr();
  hangs.give_up(2, "a barrier");
  hangs.give_up(1, "a broadcast");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex(
                  "nabe: rank 2 has exited, but rank 0 waits for it in a barrier;[^\n]*\n"));
  EXPECT_EQ(host.outcome(), (JobOutcome{1, true}));
}

TEST_F(Hangs, GivingUpInAJobThatIsEndingKeepsItsStatus) {
  host.decide({0, false}, 2);
  hangs.give_up(2, "a barrier");
  EXPECT_EQ(host.outcome(), (JobOutcome{0, false}));
  EXPECT_EQ(abandoned, 1);
}

constexpr Clock::time_point kStart(1h);

TEST(Inquiries, HaveOneQuestionOutHoweverLongItsAnswerTakes) {
  Inquiry inquiry;
  EXPECT_TRUE(inquiry.may_ask(kStart));
  EXPECT_FALSE(inquiry.may_ask(kStart + 24h));
  EXPECT_EQ(inquiry.known(0), std::nullopt);
}

TEST(Inquiries, PauseBeforeTheyAskARunningRankAgain) {
  Inquiry inquiry;
  EXPECT_FALSE(inquiry.take(0, {false, false, 5}, false, kStart));
  EXPECT_EQ(inquiry.known(0), std::nullopt);
  EXPECT_FALSE(inquiry.may_ask(kStart + Inquiry::kBetweenQuestions - 1ms));
  EXPECT_TRUE(inquiry.may_ask(kStart + Inquiry::kBetweenQuestions));
}

TEST(Inquiries, KeepAnAnswerForItsTeamAlone) {
  Inquiry inquiry;
  EXPECT_TRUE(inquiry.take(3, {true, false, 5}, false, kStart));
  EXPECT_EQ(inquiry.known(3), 5U);
  EXPECT_EQ(inquiry.known(4), std::nullopt);
  EXPECT_TRUE(inquiry.may_ask(kStart));
}

TEST(Inquiries, DoNotBlameARankThatEndedTheJobBeforeThatNewsHasArrived) {
  Inquiry inquiry;
  EXPECT_FALSE(inquiry.take(0, {true, true, 5}, false, kStart));
  EXPECT_EQ(inquiry.known(0), std::nullopt);
  EXPECT_TRUE(inquiry.take(0, {true, true, 5}, true, kStart + 1s));
}

TEST(Inquiries, GiveAnEndedProcessPacketsTimeFromWhenThatIsFirstSeen) {
  Inquiry inquiry;
  EXPECT_FALSE(inquiry.has_drained(kStart));
  EXPECT_FALSE(inquiry.has_drained(kStart + Inquiry::kDrainTime));
  EXPECT_TRUE(inquiry.has_drained(kStart + Inquiry::kDrainTime + 1ms));
}

}  // namespace
}  // namespace nabe
