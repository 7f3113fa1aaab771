// Launching, settings, limits and bad input.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/base/limits.h"
#include "core/base/machine.h"
#include "tests/faults/shapes.h"

namespace faults {
namespace {

SHAPE_SUITE(Launched, kVariable, kNabeRun, kMpirun);
SHAPE_SUITE(Limited, EACH_LAUNCHER);
SHAPE_SUITE(Mismatched, kNabeRun, kMpirun);
SHAPE_SUITE(Plugged, kVariableAcross, kMpirunAcross);
SHAPE_SUITE(WithMpi, kMpirun, kMpirunAcross);

TEST_P(Launched, ArgumentsAndEnvironmentArriveByteForByte) {
  const Outcome outcome =
      play({"echo", "", "a b", "'\"$*\\", "-n", "--", "\n\xff"}, {{"SCENARIO_TEXT", " =\n\xfe"}});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, ",612062,2722242a5c,2d6e,2d2d,0aff,203d0afe,\n"), 4)
      << outcome;
}

TEST_P(Launched, OnlyRankZeroGetsStandardInput) {
  const Outcome outcome =
      run({.shape = GetParam(), .arguments = {"read_input"}, .input = std::string(10000, 'x')});
  EXPECT_EQ(occurrences(outcome.out, "rank 0 read 10000\n"), 1) << outcome;
  EXPECT_EQ(occurrences(outcome.out, " read 0\n"), 3) << outcome;
}

TEST_P(Launched, NoOutputIsLostOrDoubled) {
  const Outcome outcome = play({"much_output"});
  EXPECT_TRUE(ended_quietly(outcome));
  for (const char* rank : {"0", "1", "2", "3"}) EXPECT_EQ(occurrences(outcome.out, rank), 20000);
  EXPECT_EQ(occurrences(outcome.out, "before"), GetParam().launcher == Launcher::kVariable ? 1 : 4);
}

TEST_P(Launched, OneNeighborhoodLoadsNoNetworkAndListensNowhere) {
  const Outcome outcome = play({"describe_process"});
  EXPECT_EQ(occurrences(outcome.out, "4 ranks, 1 neighborhoods, 1 hosts"), 4) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "fabric") + occurrences(outcome.out, "listens"), 0) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "pmix") != 0, under_mpirun()) << outcome;
}

TEST_P(Plugged, OneHostListensOnLoopbackOnly) {
  const Outcome outcome = play({"describe_process"});
  EXPECT_EQ(occurrences(outcome.out, "4 ranks, 2 neighborhoods, 1 hosts"), 4) << outcome;
  EXPECT_GE(occurrences(outcome.out, "listens"), 4) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "listens"), occurrences(outcome.out, "at 127.0.0.1\n"));
}

TEST(Launch, APlainProgramIsOneRank) {
  const Outcome outcome = run({kVariable, {"hello"}, {{"GASNET_PSHM_NODES", ""}}});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(outcome.out, "rank 0 finished\n");
}

// FAULTS_RANKS chooses another size.
TEST(Launch, ManyRanksShareANeighborhood) {
  const int ranks = getenv("FAULTS_RANKS") ? atoi(getenv("FAULTS_RANKS")) : 100;
  const Outcome outcome = run({{Launcher::kVariable, 0, ranks}, {"hello"}});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "finished"), ranks);
}

// More neighborhoods than the root of their tree has children.
TEST(Launch, AnExitReachesTheFarthestNeighborhood) {
  const Outcome outcome = run({{Launcher::kMpirun, 1, 10}, {"one_exits", "gasnet_exit", "7"}});
  EXPECT_TRUE(ended_within(outcome, 7, 2));
  EXPECT_EQ(occurrences(outcome.out, "printf from"), 10) << outcome;
}

TEST_P(WithMpi, StartedFirst) {
  EXPECT_TRUE(ended_quietly(play({"with_mpi", "first"}, kNoLeakCheck)));
}
TEST_P(WithMpi, StartedLast) {
  EXPECT_TRUE(ended_quietly(play({"with_mpi", "last"}, kNoLeakCheck)));
}

TEST(Launch, OneOfSeveralTasksWithoutPmixSaysSo) {
  for (const std::string name : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "PMIX_RANK"}) {
    EXPECT_TRUE(reported(run({kAlone, {"hello"}, {{name, "2"}}}), 1,
                         "one of several tasks .*" + name + ".*srun --mpi=pmix"));
  }
}

TEST_P(Plugged, AMissingPluginIsNamed) {
  const Outcome outcome = play({"hello"}, {{"NABE_PLUGIN", "absent"}});
  EXPECT_TRUE((under_mpirun() ? reported_by_some : reported)(
      outcome, 1, "net/fabric/libnabe-absent.so: missing"));
}

TEST_P(Plugged, NoProviderIsExplained) {
  const Outcome outcome = play({"hello"}, {{"FI_PROVIDER", "absent"}});
  EXPECT_TRUE((under_mpirun() ? reported_by_some : reported)(
      outcome, 1, "no usable network provider.*FI_PROVIDER is \"absent\""));
}

TEST(Launch, APluginOfAnotherVersionIsRefused) {
  EXPECT_TRUE(
      reported(run({kVariableAcross,
                    {"hello"},
                    {{"NABE_PLUGIN", "future"}, {"NABE_PLUGIN_PATH", data_file("tests/faults")}}}),
               1, "libnabe-future.so: its table is version 99"));
}

TEST(Launch, AMissingPmixPluginIsNamed) {
  EXPECT_TRUE(reported_by_some(run({kMpirun, {"hello"}, {{"NABE_PLUGIN_PATH", "/absent"}}}), 1,
                               "/absent/libnabe-pmix.so: missing"));
}

TEST_P(Mismatched, ASettingThatMustMatchIsNamed) {
  EXPECT_TRUE(reported(run({.shape = GetParam(),
                            .arguments = {"hello"},
                            .around_rank = only_on_rank_one("export NABE_QUEUE_DEPTH=8")}),
                       1, "rank 1: .*NABE_QUEUE_DEPTH is 8 here but 512 on rank 0"));
  EXPECT_TRUE(reported(run({.shape = GetParam(),
                            .arguments = {"hello"},
                            .around_rank = only_on_rank_one("export NABE_SMALL_TEAM=8")}),
                       1, "rank 1: .*NABE_SMALL_TEAM is 8 here but 1024 on rank 0"));
}

TEST(Launch, NeighborhoodSizesMustMatch) {
  EXPECT_TRUE(
      reported_by_some(run({.shape = kMpirun,
                            .arguments = {"hello"},
                            .around_rank = only_on_rank_one("export GASNET_SUPERNODE_MAXSIZE=2")}),
                       1, "rank 1: .*GASNET_SUPERNODE_MAXSIZE is 2 here but 0 on rank 0"));
}

// The host state begins with its maker's version.
TEST(Launch, ALauncherOfAnotherReleaseIsRefused) {
  EXPECT_TRUE(reported_by_some(
      run({.shape = kNabeRun,
           .arguments = {"hello"},
           .around_rank = only_on_rank_one("printf 9 1<>/proc/self/fd/$2")}),
      1, std::string("this is Nabe ") + nabe::kVersion + ", but the job was started by Nabe 9"));
}

TEST(Settings, WorkAsPeopleTypeThem) {
  for (const char* size : {"4gb", "4 GB", "0.5/h", "128.0MB/P ", ""}) {
    EXPECT_TRUE(ended_quietly(run({kVariable,
                                   {"hello"},
                                   {{"GASNET_MAX_SEGSIZE", size},
                                    {"GASNET_PSHM_NODES", "2 "},
                                    {"GASNET_BACKTRACE", "Yes"},
                                    {"GASNET_ANYTHING_ELSE", "?"}}})));
  }
}

TEST_P(Launched, AMalformedSettingIsRefusedByName) {
  const Outcome outcome = play({"hello"}, {{"GASNET_MAX_SEGSIZE", "4 gigs"}});
  EXPECT_NE(outcome.status, 0);
  EXPECT_TRUE(
      reported_by_some(outcome, outcome.status, "GASNET_MAX_SEGSIZE is \"4 gigs\"; it takes"));
}

TEST_P(Limited, ASegmentBeyondMemoryIsRefused) {
  EXPECT_TRUE(
      reported_by_some(play({"attach", "100000000"}), 3,
                       "gex_Segment_Attach: a segment of 95.37 TiB .* over the limit of .*, "
                       "from (this host's RAM|the cgroup limit)"));
}

TEST_P(Limited, ASegmentBeyondTheSettingIsRefused) {
  EXPECT_TRUE(reported_by_some(play({"attach", "9"}, {{"GASNET_MAX_SEGSIZE", "32MB/H"}}), 3,
                               "9 MiB .* over the limit of 8 MiB, from GASNET_MAX_SEGSIZE"));
}

// The job sees its own mounts, which a line of shell has changed.
Words with_mounts(const std::string& line) {
  return {"unshare", "--map-root-user", "--mount", "sh", "-ec", line + "; exec \"$@\"", "sh"};
}

#define NEEDS_NAMESPACES() \
  if (!shell("unshare --map-root-user --mount true")) GTEST_SKIP() << "namespaces are not allowed"

TEST_P(Limited, ASmallDevShmIsIrrelevantAndStaysEmpty) {
  NEEDS_NAMESPACES();
  EXPECT_TRUE(ended_quietly(
      run({.shape = GetParam(),
           .arguments = {"attach", "8"},
           .around_launcher = with_mounts("mount -t tmpfs -o size=4k,ro none /dev/shm")})));
}

TEST_P(Limited, SegmentsBeyondTheCgroupLimitAreRefused) {
  NEEDS_NAMESPACES();
  const Outcome outcome =
      run({.shape = GetParam(),
           .arguments = {"attach", "20"},
           .around_launcher = with_mounts(
               "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory; echo "
               "67108864 | tee memory.max >memory/memory.limit_in_bytes; cd - >/dev/null")});
  EXPECT_TRUE(reported_by_some(outcome, 3, "20 MiB .* 80 MiB, over .* 64 MiB, from the cgroup"));
}

// The kernel's count of such kills is a plain file here.
TEST_P(Launched, AnOutOfMemoryKillIsNamed) {
  NEEDS_NAMESPACES();
  const std::string counts = scratch_folder() + "/vmstat";
  std::ofstream(counts) << "oom_kill 0\n";
  faults::Run job({.shape = GetParam(),
                   .arguments = {"absent", "computing"},
                   .environment = {{"COUNTS", counts}},
                   .around_launcher = with_mounts("mount --bind \"$COUNTS\" /proc/vmstat")});
  const auto victim = static_cast<pid_t>(job.await_note("absent"));
  std::ofstream(counts) << "oom_kill 1\n";
  kill(victim, SIGKILL);
  EXPECT_TRUE(reported(job.finish(), 137, "rank 2 .* ran out of memory: the limit is"));
}

TEST(Limits, TooManyRanksAreRefused) {
  EXPECT_TRUE(reported(run({{Launcher::kVariable, 0, 4097}, {"hello"}}), 1, "4097.* 1 to 4096"));
}

TEST(Limits, TooManyTeamsAreRefused) {
  faults::Run job({{Launcher::kVariable, 0, 2}, {"too_many_teams"}});
  EXPECT_TRUE(reported(job.finish(), 1, "gex_TM_Split: .*16384 teams, which is the limit"));
  EXPECT_EQ(job.notes("teams").size(), 1U);
}

TEST(Limits, TheProcesssOwnAreNamed) {
  for (const std::string limit : {"-n 5", "-f 100", "-v 2000000"}) {
#ifdef __SANITIZE_ADDRESS__
    if (limit.starts_with("-v")) continue;  // its shadow memory alone is over any such limit
#endif
    const Outcome outcome =
        run({.shape = kVariable,
             .arguments = {"attach", "600"},
             .around_launcher = {"sh", "-c", "ulimit " + limit + "; exec \"$@\"", "sh"}});
    EXPECT_TRUE(
        reported_by_some(outcome, outcome.status == 3 ? 3 : 1, "ulimit " + limit.substr(0, 2)));
  }
}

TEST(Limits, DestroyedSegmentsMakeRoomForNewOnes) {
  // Each of four ranks makes 2.4 GiB of them, and at most 25 MiB are in use at once.
  EXPECT_TRUE(ended_quietly(run({.shape = kVariable,
                                 .arguments = {"segments_come_and_go"},
                                 .around_launcher = {"prlimit", "--fsize=400000000"}})));
}

TEST(Misuse, ALongToADestroyedSegmentEndsTheJob) {
  for (const int size : {0, 1}) {
    for (const char* memory : {"own", "library"}) {
      for (const char* bytes : {"8", "200000"}) {
        EXPECT_TRUE(reported(run({{Launcher::kVariable, size, 2}, {"stale_long", bytes, memory}}),
                             1, "no longer has the segment|cannot reach rank 1"))
            << bytes << " bytes to " << memory << " memory, in neighborhoods of " << size;
      }
    }
  }
}

TEST_P(Limited, OperationsInFlightHaveNoCap) {
  EXPECT_TRUE(ended_quietly(play({"many_in_flight"})));
}

TEST(Limits, ThreadsHaveNoCap) { EXPECT_TRUE(ended_quietly(run({kVariable, {"many_threads"}}))); }

TEST(Misuse, AnErrorCodeComesWithItsReason) {
  const Outcome outcome = run({kAlone, {"refusals"}});
  EXPECT_EQ(outcome.reports.size(), 4U) << outcome;
  EXPECT_TRUE(reported_by_some(outcome, 0, "gex_EP_Create: .*256 endpoints, which is the limit"));
}

// The scenario program lists its misuses, and each case takes a slice of them.
constexpr int kSlices = 12;
class Misuses : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Slice, Misuses, testing::Range(0, kSlices));

TEST_P(Misuses, EndTheJobWithOneClearReport) {
  std::istringstream list(run({kAlone, {}}).out);
  int index = 0;
  bool across = false;
  for (std::string name, pattern; list >> name >> across >> std::ws && getline(list, pattern);) {
    if (index++ % kSlices != GetParam()) continue;
    for (int size = 0; size <= across; ++size) {
      EXPECT_TRUE(reported(run({{Launcher::kVariable, size, 2}, {name, "0"}}), 1, pattern))
          << name << (size != 0 ? ", across" : "");
    }
  }
  EXPECT_GE(index, kSlices);
}

TEST_P(Limited, AMisuseEndsTheJobUnderEachLauncher) {
  EXPECT_TRUE(reported(play({"put_past_segment"}), 1, "rank 0: .* past rank 1's segment"));
}

}  // namespace
}  // namespace faults
