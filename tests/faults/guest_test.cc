// Whatever an ordinary program may do, it may do as a rank.
#include "tests/faults/shapes.h"

namespace faults {
namespace {

// With no plugin, and with both.
SHAPE_SUITE(Guest, kVariable, kMpirunAcross);
SHAPE_SUITE(LocalGuest, kAlone, kNabeRun);

void expect_finished(const Outcome& outcome, const Shape& shape) {
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "finished"), shape.ranks) << outcome;
}

void expect_works(const Shape& shape, const Words& arguments) {
  expect_finished(run({shape, arguments}), shape);
}

TEST_P(Guest, StartsThreadsBeforeInit) {
  faults::Run job({GetParam(), {"threads_before_init", "a,b"}});
  expect_finished(job.finish(), GetParam());
  for (const long long pid : job.notes("helper")) EXPECT_NE(pid, job.pid());
}

TEST_P(Guest, JoinsOnAThreadThatEnds) { expect_works(GetParam(), {"init_on_a_thread"}); }
TEST_P(Guest, ForksAndRunsCommands) {
  expect_finished(play({"children"}, kNoLeakCheck), GetParam());
}
TEST_P(Guest, RunsAnotherJob) { expect_works(GetParam(), {"runs_another_job"}); }
TEST_P(Guest, EndsItsMainThreadFirst) {
  expect_finished(play({"main_thread_exits"}, kNoLeakCheck), GetParam());
}
TEST_P(Guest, KeepsItsSignalHandlersAndMask) { expect_works(GetParam(), {"own_handlers"}); }
TEST_P(Guest, KeepsItsTimers) { expect_works(GetParam(), {"timers"}); }
TEST_P(Guest, KeepsAndChangesItsProcessState) { expect_works(GetParam(), {"process_state"}); }
TEST_P(Guest, TakesLowDescriptorsByNumber) { expect_works(GetParam(), {"descriptors", "low"}); }
TEST_P(Guest, CommunicatesInExitHandlers) {
  expect_works(GetParam(), {"exit_handlers_communicate"});
}

TEST_P(Guest, ServesGetsInExitHandlers) { expect_works(GetParam(), {"serves_in_an_exit_handler"}); }

TEST(Affinity, OneThatAnotherThreadSetsHolds) { expect_works(kVariable, {"pinned_meanwhile"}); }

TEST_P(Guest, AChildThatCallsTheLibraryIsToldAndHarmsNothing) {
  const Outcome outcome = play({"child_calls"}, kNoLeakCheck);
  EXPECT_TRUE(reported(outcome, 0, "gex_Coll_BarrierNB: not allowed in a forked child"));
  EXPECT_EQ(occurrences(outcome.out, "finished"), 4) << outcome;
}

TEST_P(Guest, HasNoStandardStreams) { EXPECT_TRUE(ended_quietly(play({"no_standard_streams"}))); }

TEST_P(Guest, HasAThreadBlockedOnInput) {
  const Outcome outcome = play({"blocked_on_input", "7"});
  EXPECT_TRUE(reported(outcome, 7, "rank 1 exited"));
  EXPECT_EQ(occurrences(outcome.out, "finished"), 4) << outcome;
}

TEST_P(Guest, KeepsItsFortranOutput) {
  if (!shell("command -v gfortran >/dev/null")) GTEST_SKIP() << "gfortran is not installed";
  const std::string library = scratch_folder() + "/output.so";
  ASSERT_TRUE(
      shell("gfortran -shared -fPIC tests/faults/scenario/output.f90 -o '" + library + "'"));
  const Outcome outcome = run({.shape = GetParam(),
                               .arguments = {"fortran"},
                               .around_rank = {"env", "LD_PRELOAD=" + library}});
  EXPECT_TRUE(reported(outcome, 7, "rank 1 exited"));
  EXPECT_EQ(occurrences(outcome.out, "from Fortran"), 4) << outcome;
}

TEST_P(LocalGuest, EndsWithExec) { expect_works(GetParam(), {"ends_with_exec"}); }
TEST_P(LocalGuest, ClosesEveryDescriptor) { expect_works(GetParam(), {"descriptors", "closed"}); }
TEST_P(LocalGuest, ReusesEveryDescriptor) { expect_works(GetParam(), {"descriptors", "reused"}); }

TEST(NetworkedGuest, IsToldThatItClosedTheNetworksDescriptors) {
  for (const char* how : {"closed", "reused"}) {
    EXPECT_TRUE(reported(run({kVariableAcross, {"descriptors", how}}), 1,
                         "the program closed the network's descriptors"));
  }
}

}  // namespace
}  // namespace faults
