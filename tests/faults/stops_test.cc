// Time for which a job, or one rank, is stopped counts towards no time-out.
#include <signal.h>

#include <thread>

#include "core/base/process.h"
#include "tests/faults/shapes.h"

namespace faults {
namespace {

using namespace std::chrono_literals;

SHAPE_SUITE(FaultyStart, (Shape{Launcher::kNabeRun, 1, 2}), (Shape{Launcher::kMpirun, 1, 2}));
SHAPE_SUITE(Suspended, kVariable, kNabeRunAcross);

pid_t await_stopped_rank(const faults::Run& job) {
  for (int i = 0; i < 6000; ++i, std::this_thread::sleep_for(10ms)) {
    for (const pid_t rank : children_of(job.pid())) {
      if (nabe::status_field("/proc/" + std::to_string(rank), "State").starts_with('T'))
        return rank;
    }
  }
  throw std::runtime_error("no rank stopped");
}

TEST_P(FaultyStart, ARankThatIsStoppedBeforeItSpeaksIsWaitedFor) {
  faults::Run job(with_fault(GetParam(), "stop"));
  const pid_t stopped = await_stopped_rank(job);
  std::this_thread::sleep_for(13s);
  kill(stopped, SIGCONT);
  EXPECT_TRUE(ended_quietly(job.finish()));
}

TEST_P(FaultyStart, ARankThatRunsButIsNotHeardIsNamed) {
  EXPECT_TRUE(reported(run(with_fault(GetParam(), "mute")), 1, "no answer in 10 s from rank 1"));
}

TEST_P(FaultyStart, ADamagedPacketIsNotDroppedInSilence) {
  EXPECT_TRUE(reported(run(with_fault(GetParam(), "damage")), 1, "rank 1 sent a damaged packet"));
}

Outcome suspend_for(Seconds time, const Plan& plan) {
  faults::Run job(plan);
  job.await_note("mark");
  kill(-job.pid(), SIGSTOP);
  std::this_thread::sleep_for(time);
  kill(-job.pid(), SIGCONT);
  return job.finish();
}

TEST_P(Suspended, TheGraceAfterAnExitIsNotUsedUp) {
  const Outcome outcome =
      suspend_for(9s, {GetParam(), {"works_on", "after_exit"}, {{"NABE_EXIT_GRACE", "8s"}}});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "finished"), 3) << outcome;
}

TEST(Launch, ASuspendedJobDoesNotTimeOut) {
  EXPECT_TRUE(ended_quietly(suspend_for(11s, {.shape = kNabeRun,
                                              .arguments = {"works_on", "plainly"},
                                              .launcher_options = {"--timeout", "10s"}})));
}

}  // namespace
}  // namespace faults
