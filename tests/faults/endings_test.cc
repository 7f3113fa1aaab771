// A job never hangs, leaks or reports success after a failure.
#include <signal.h>

#include <random>
#include <sstream>
#include <thread>

#include "tests/faults/shapes.h"

namespace faults {
namespace {

using namespace std::chrono_literals;

SHAPE_SUITE(Ending, EVERY_SHAPE);
SHAPE_SUITE(EndingVariant, EACH_LAUNCHER);
SHAPE_SUITE(Supervised, kVariable, kNabeRun);
SHAPE_SUITE(Executed, kNabeRun, kMpirun);
SHAPE_SUITE(Networked, kNabeRunAcross, kMpirunAcross);

Outcome expect_death(const Shape& shape, int rank, int signal, const char* when) {
  const Outcome outcome =
      run({shape, {"killed", std::to_string(rank), std::to_string(signal), when}});
  EXPECT_TRUE(ended_within(outcome, 128 + signal, 1));
  EXPECT_TRUE(reported(outcome, 128 + signal,
                       "rank " + std::to_string(rank) + " .pid [0-9]+ on .+ was killed"));
  return outcome;
}

TEST_P(Ending, AKilledRankEndsTheJobAndOthersKeepTheirOutput) {
  const Outcome outcome = expect_death(GetParam(), 1, SIGKILL, "holding_a_slot");
  EXPECT_EQ(occurrences(outcome.out, "was here"), 3) << outcome;
}

TEST_P(Ending, ACrashPrintsABacktrace) {
  const Outcome outcome = expect_death(GetParam(), 2, SIGSEGV, "in_collective");
  EXPECT_GE(occurrences(outcome.err, "scenario_program("), 3) << outcome;
  EXPECT_EQ(occurrences(outcome.err, "SIGSEGV"), 1) << outcome;
}

TEST_P(EndingVariant, KilledBeforeAttaching) {
  expect_death(GetParam(), 1, SIGKILL, "before_attach");
}
TEST_P(EndingVariant, KilledInAHandler) { expect_death(GetParam(), 0, SIGTERM, "in_handler"); }
TEST_P(EndingVariant, KilledAtExit) { expect_death(GetParam(), 1, SIGKILL, "at_exit"); }
TEST_P(Supervised, InterruptedAlone) { expect_death(GetParam(), 1, SIGINT, "in_collective"); }

TEST_P(Networked, ANeighborhoodsFirstRankIsKilled) {
  const Outcome outcome = play({"killed", "2", "9", "holding_a_slot"});
  EXPECT_TRUE(ended_within(outcome, 137, 1));
  EXPECT_TRUE(reported_by_some(outcome, 137, "rank 2 "));
}

TEST_P(Executed, KilledBeforeJoining) {
  const Outcome outcome = play({"killed_at_start", "kill"});
  EXPECT_TRUE(ended_within(outcome, 137, 1));
  EXPECT_TRUE(under_mpirun() || reported(outcome, 137, "rank 1 .* before it joined the job"));
}

TEST(Launch, ARankThatExitsBeforeJoiningIsNamed) {
  EXPECT_TRUE(reported(run({kNabeRun, {"killed_at_start", "exit"}}), 1,
                       "rank 1 exited without joining the job"));
}

TEST(Crash, AStackOverflowIsReported) {
  const Outcome outcome = run({kVariable, {"crash", "overflow"}});
  EXPECT_TRUE(reported(outcome, 139, "rank 1 .*SIGSEGV"));
  EXPECT_GE(occurrences(outcome.err, "scenario_program("), 10) << outcome;
}

TEST(Crash, AnUncaughtExceptionIsReported) {
  EXPECT_TRUE(reported(run({kVariable, {"crash", "throw"}}), 134, "rank 1 .*SIGABRT"));
}

TEST(Crash, ThreadsThatFailTogetherGiveOneReport) {
  EXPECT_TRUE(reported(run({kVariable, {"crash", "threads"}}), 139, "rank 1 .*SIGSEGV"));
  EXPECT_TRUE(reported(run({kVariable, {"crash", "misuse"}}), 1, "rank 1: .*no rank 4"));
}

TEST(Crash, TheBacktraceFollowsItsSetting) {
  const auto frames = [](const char* how, const char* setting) {
    return occurrences(run({kVariable, {"crash", how}, {{"GASNET_BACKTRACE", setting}}}).err,
                       "scenario_program(");
  };
  EXPECT_EQ(frames("threads", "no"), 0);
  EXPECT_EQ(frames("misuse", ""), 0);
  EXPECT_GT(frames("misuse", "yes"), 0);
}

TEST(Crash, AFrozenRankKeepsTheJobAlive) {
  faults::Run job({kVariable, {"crash", "throw"}, {{"GASNET_FREEZE_ON_ERROR", "1"}}});
  job.await_note("mark");
  std::this_thread::sleep_for(2s);
  kill(job.pid(), SIGTERM);
  EXPECT_TRUE(reported(job.finish(), 143, "pid [0-9]+ waits for a debugger"));
}

// FAULTS_KILLS and FAULTS_SEED choose other rounds.
TEST_P(Ending, ARandomRankIsKilledAtARandomMoment) {
  const int rounds = getenv("FAULTS_KILLS") ? atoi(getenv("FAULTS_KILLS")) : 2;
  const int first = getenv("FAULTS_SEED") ? atoi(getenv("FAULTS_SEED")) : 0;
  for (int seed = first; seed < first + rounds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::minstd_rand random(std::hash<std::string>()(testing::PrintToString(GetParam())) + seed);
    random.discard(3);
    faults::Run job({GetParam(), {"busy"}, {{"NABE_QUEUE_DEPTH", "4"}}});
    std::vector<pid_t> ranks;
    for (int i = 0; (ranks = children_of(job.pid())).size() < 4; ++i) {
      ASSERT_LT(i, 300000) << "the ranks did not start";
      std::this_thread::sleep_for(200us);
    }
    // Start-up takes far longer than the rest, so half of the rounds count from its end.
    // mpirun 4.1 itself can hang if a rank dies while connecting to it.
    if (seed % 2 != 0 || under_mpirun()) job.await_note("pid");
    std::this_thread::sleep_for(1us * (random() % (400000 >> random() % 10)));
    const size_t victim = random() % ranks.size();
    job.mark();
    ASSERT_EQ(kill(ranks[victim], SIGKILL), 0);
    if (random() % 2 != 0) job.release();
    const Outcome outcome = job.finish();
    ASSERT_TRUE(ended_within(outcome, 137, 1));
    if (under_mpirun()) continue;
    ASSERT_TRUE(reported(outcome, 137, "rank " + std::to_string(victim) + " .*SIGKILL"));
  }
}

void expect_exit(const Shape& shape, const char* how, int status) {
  const Outcome outcome = run({shape, {"one_exits", how, std::to_string(status)}});
  EXPECT_TRUE(ended_within(outcome, status, 2));
  EXPECT_TRUE(status == 0 ? ended_quietly(outcome)
                          : reported(outcome, status, "rank 1 exited with status"));
  EXPECT_EQ(occurrences(outcome.out, "printf from"), 4) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "cout from"), 4) << outcome;
}

TEST_P(Ending, OneRankExitsWhileOthersGoOn) { expect_exit(GetParam(), "gasnet_exit", 7); }
TEST_P(EndingVariant, OneRankEndsTheJobWithSuccess) { expect_exit(GetParam(), "gasnet_exit", 0); }
TEST_P(EndingVariant, OneRankCallsPlainExit) { expect_exit(GetParam(), "exit", 7); }
TEST(Exit, FromAHandler) { expect_exit(kVariableAcross, "handler", 7); }
TEST(Exit, FromSeveralThreads) { expect_exit(kVariable, "threads", 7); }

TEST_P(EndingVariant, PollingThreadsSurviveTheExit) {
  EXPECT_TRUE(ended_within(play({"exit_under_fire"}, {{"NABE_POLLING_THREADS", "2"}}), 7, 2));
}

TEST_P(EndingVariant, RanksOnTheirWayOutGetToFinish) {
  const Outcome outcome = play({"slow_exit_handlers"});
  EXPECT_EQ(outcome.status, 7) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "finished"), 3) << outcome;
}

TEST_P(EndingVariant, AQuitHandlerHearsOfTheExit) {
  for (const char* meanwhile : {"computing", "polling", "sending"}) {
    const Outcome outcome = play({"quit_handler", meanwhile});
    EXPECT_EQ(outcome.status, 7) << outcome;
    EXPECT_EQ(occurrences(outcome.out, "heard"), 3) << outcome;
  }
}

TEST_P(EndingVariant, TheFirstFailureGivesTheStatus) {
  EXPECT_EQ(play({"two_failures"}, {{"NABE_EXIT_GRACE", "10s"}}).status, 5);
}

TEST_P(EndingVariant, AnExitHandlerThatNeverEndsIsAFailure) {
  EXPECT_TRUE(reported_by_some(play({"endless_exit_handler"}, {{"NABE_EXIT_GRACE", "30ms"}}), 1,
                               "did not finish exiting"));
}

Outcome signal_launcher(const Plan& plan, int signal, bool whole_group = false) {
  faults::Run job(plan);
  job.await_note("mark");
  job.mark();
  kill(whole_group ? -job.pid() : job.pid(), signal);
  return job.finish();
}

// mpirun passes a signal on after a second, and chooses its own status.
void expect_signal_ends_job(const Plan& plan, int signal, bool whole_group = false) {
  const Outcome outcome = signal_launcher(plan, signal, whole_group);
  if (plan.shape.launcher == Launcher::kMpirun && signal != SIGKILL) {
    EXPECT_TRUE(ended_within(outcome, outcome.status != 0 ? outcome.status : 1, 3));
    return;
  }
  EXPECT_TRUE(ended_within(outcome, 128 + signal, 1));
  EXPECT_TRUE(signal == SIGKILL || outcome.reports.empty()) << outcome;
}

TEST_P(Ending, TheLauncherIsKilled) { expect_signal_ends_job({GetParam(), {"idle"}}, SIGKILL); }
TEST_P(Ending, TheLauncherIsTerminated) { expect_signal_ends_job({GetParam(), {"idle"}}, SIGTERM); }
TEST_P(EndingVariant, ControlC) { expect_signal_ends_job({GetParam(), {"idle"}}, SIGINT, true); }
TEST_P(Supervised, RanksThatIgnoreSignalsStillEnd) {
  expect_signal_ends_job({GetParam(), {"stubborn"}}, SIGTERM);
}
TEST_P(Executed, WrappedRanksEndWithTheLauncher) {
  expect_signal_ends_job(
      {.shape = GetParam(), .arguments = {"idle"}, .around_rank = {"sh", "-c", "\"$@\"; :", "sh"}},
      SIGKILL);
}

TEST_P(Ending, ALongWaitCostsLittleAndEndsPromptly) {
  const Outcome outcome = play({"long_wait"});
  ASSERT_TRUE(ended_quietly(outcome));
  std::istringstream lines(outcome.out);
  int waiters = 0;
  for (double share = 0, delay = 0; lines >> share >> delay; ++waiters) {
    EXPECT_LT(share, 0.05);
    EXPECT_LT(delay, bound(0.05).count());
  }
  EXPECT_EQ(waiters, 3);
}

TEST_P(Networked, AStoppedRankIsNotDeclaredDead) {
  faults::Run job({GetParam(), {"absent", "stopped"}, {{"NABE_NETWORK_TIMEOUT", "2s"}}});
  const auto stopped = static_cast<pid_t>(job.await_note("absent"));
  std::this_thread::sleep_for(4s);
  kill(stopped, SIGCONT);
  job.release();
  EXPECT_TRUE(ended_quietly(job.finish()));
}

void expect_disagreement(const Shape& shape, const char* about, const char* pattern) {
  EXPECT_TRUE(reported_by_some(run({shape, {"disagree", about}}), 1,
                               std::string("ranks disagree: .*") + pattern));
}

TEST_P(Ending, RanksDisagreeOnACollectivesKind) {
  expect_disagreement(GetParam(), "kind", "a barrier");
}

class Disagreement : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(NeighborhoodsOf, Disagreement, testing::Values(4, 3));

TEST_P(Disagreement, OnSizeRootOrOperation) {
  const Shape shape = {Launcher::kVariable, GetParam()};
  expect_disagreement(shape, "size", "32 bytes");
  expect_disagreement(shape, "large", "320000 bytes");
  expect_disagreement(shape, "root", "");
  expect_disagreement(shape, "operation", "operation");
}

TEST_P(Disagreement, TheLibrarysOwnCollectivesNeverPairWithTheProgramsLookalikes) {
  const Shape shape = {Launcher::kVariable, GetParam()};
  expect_disagreement(shape, "split", "the making of a team");
  expect_disagreement(shape, "publish", "the publishing of segments");
  expect_disagreement(shape, "named", "gasnet_barrier");
}

}  // namespace
}  // namespace faults
