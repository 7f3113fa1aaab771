// A job ends when a wait for a rank that has left can never end, and at no other time.
#include "tests/faults/shapes.h"

namespace faults {
namespace {

constexpr Shape kAllApart = {Launcher::kNabeRun, 1};
constexpr Shape kMpirunAllApart = {Launcher::kMpirun, 1};

SHAPE_SUITE(Departure, EVERY_SHAPE, kAllApart, kMpirunAllApart);
SHAPE_SUITE(DepartureVariant, kVariable, kAllApart, kMpirunAcross, kMpirunAllApart);
SHAPE_SUITE(AbruptDeparture, kVariable, kAllApart);
SHAPE_SUITE(Exiting, EACH_LAUNCHER, kMpirunAcross);

// Under mpirun, several neighborhoods may notice at once.
void expect_leaver_named(const Plan& plan, const std::string& where = "") {
  const Outcome outcome = run(plan);
  const bool several =
      plan.shape.launcher == Launcher::kMpirun && plan.shape.neighborhood_size != 0;
  EXPECT_TRUE((several ? reported_by_some : reported)(
      outcome, 1, "rank 1 (has exited, but .* in " + where + "|.*left through _exit)|lost rank 1"))
      << plan.arguments.back();
  EXPECT_TRUE(ended_within(outcome, 1, 1));
}

TEST_P(Departure, ARankLeavesUnseenWhileOthersWaitInABarrier) {
  expect_leaver_named({GetParam(), {"leaves", "_exit", "barrier"}}, "a barrier");
}
TEST_P(Departure, ARankReturnsWhileOthersWaitInABarrier) {
  expect_leaver_named({GetParam(), {"leaves", "return", "barrier"}}, "a barrier");
}
TEST_P(DepartureVariant, ARankReturnsHalfWayThroughABarrier) {
  expect_leaver_named({GetParam(), {"leaves", "midway", "barrier"}}, "a barrier");
}
TEST_P(DepartureVariant, RanksThatComputeDoNotHideIt) {
  expect_leaver_named({GetParam(), {"leaves", "return", "lone_barrier"}}, "a barrier");
}
TEST_P(DepartureVariant, OthersOnlyTestTheBarrier) {
  expect_leaver_named({GetParam(), {"leaves", "return", "try"}}, "a barrier");
}
TEST_P(DepartureVariant, ItIsTheRootOfABroadcast) {
  for (const char* size : {"broadcast", "large_broadcast"})
    expect_leaver_named({GetParam(), {"leaves", "return", size}}, "a broadcast");
}
TEST_P(DepartureVariant, ASenderWaitsForRoom) {
  expect_leaver_named({GetParam(), {"leaves", "return", "send"}}, "gex_AM_RequestShort");
  expect_leaver_named({GetParam(), {"leaves", "return", "notice"}}, "gex_VIS_IndexedPutBlocking");
}

TEST_P(AbruptDeparture, ARankExecsWhileOthersTestABarrier) {
  expect_leaver_named({GetParam(), {"leaves", "exec", "try"}}, "a barrier");
}
TEST_P(AbruptDeparture, NobodyIsLeftToServeAGet) {
  EXPECT_TRUE(
      reported(play({"leaves", "_exit", "get"}), 1, "rank 1 has exited|cannot reach rank 1"));
}
TEST(Launch, ARankLeavesInsideAWrapperThatStays) {
  expect_leaver_named({.shape = kNabeRun,
                       .arguments = {"leaves", "_exit", "barrier"},
                       .around_rank = {"sh", "-c", "\"$@\"; sleep 100", "sh"}});
}

TEST_P(DepartureVariant, RanksThatOnlySeemToWaitGoOn) {
  for (const char* how : {"return", "atexit"}) {
    const Outcome outcome = play({"outlives", how});
    EXPECT_TRUE(ended_quietly(outcome));
    EXPECT_EQ(occurrences(outcome.out, "finished"), 3) << outcome;
  }
}

TEST(Launch, AWaitForAMessageIsLeftToTheTimeOut) {
  const Outcome outcome = run({.shape = kNabeRun,
                               .arguments = {"leaves", "return", "message"},
                               .launcher_options = {"--timeout", "8s"}});
  EXPECT_TRUE(reported(outcome, 124, "has not finished after 8.0 s"));
  EXPECT_EQ(occurrences(outcome.err, "rank 1 has exited"), 1) << outcome;
  EXPECT_GE(occurrences(outcome.err, "in GASNET_BLOCKUNTIL"), 3) << outcome;
}

// Across neighborhoods a broadcast passes through rank 0, so it cannot come late there.
TEST_P(Departure, RanksMayLeaveEarlyIfNobodyWaits) {
  EXPECT_TRUE(ended_quietly(play({"leaves_harmlessly", across() ? "early" : "late"})));
}

TEST_P(Exiting, OtherThreadsOperationsAreDoneOrNeverReturn) {
  for (int round = 0; round < 3; ++round) {
    const Outcome outcome = play({"operations_during_exit"}, kNoLeakCheck);
    EXPECT_TRUE(ended_quietly(outcome));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_P(Exiting, ExitHandlersMayWaitForEachOtherPastTheGrace) {
  const Outcome outcome = play({"exit_handlers_wait"});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "finished"), 4) << outcome;
}

TEST_P(Exiting, AnExitHandlerThatWaitsForEndedRanksIsEndedToo) {
  EXPECT_TRUE(ended_within(play({"exit_handler_waits_in_vain"}), 7, 2));
}

TEST_P(Exiting, ThreadsThatUseStaticObjectsDoNotSpoilGasnetExit) {
  for (const char* uses : {"thread", "condition", "table"}) {
    const Outcome outcome = play({"threads_at_exit", uses}, kNoLeakCheck);
    EXPECT_TRUE(ended_within(outcome, 0, 2)) << uses;
    EXPECT_EQ(occurrences(outcome.out, "finished"), 4) << outcome;
  }
}

TEST(Exit, WaitsForAPollingThreadsHandler) {
  EXPECT_TRUE(ended_quietly(
      run({kVariable, {"returns_under_a_handler"}, {{"NABE_POLLING_THREADS", "1"}}})));
}

}  // namespace
}  // namespace faults
