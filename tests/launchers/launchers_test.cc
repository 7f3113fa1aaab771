// Jobs under real launchers, on the hosts alpha and beta. See probe.cc for its steps.
#include "tests/command/shell.h"

namespace nabe::command {
namespace {

const std::string kHydra = "mpiexec.mpich ";
const std::string kHydraOnBoth = kHydra + "-hosts alpha:2,beta:1 -n 3 ";
const std::string kOpenMpi = "mpirun.openmpi --bind-to none ";
const std::string kMpiLast = " start mpi-init mpi-compare mpi-finalize report";
const std::string kMpiFirst = " mpi-init start mpi-compare mpi-finalize report";

std::string job(int ranks, int neighborhoods, const std::string& launcher) {
  return std::to_string(ranks) + " ranks, " + std::to_string(neighborhoods) + " neighborhoods, " +
         launcher + "\n";
}

TEST(Hydra, StartsOneJobThroughADescriptorOrAPort) {
  EXPECT_EQ(output_of(kHydraOnBoth + "probe"), job(3, 2, "pmi"));
  EXPECT_EQ(output_of(kHydraOnBoth + "-pmi-port probe"), job(3, 2, "pmi"));
}

TEST(Hydra, SharesItsConnectionWithMpich) {
  for (const std::string& steps : {kMpiFirst, kMpiLast}) {
    const std::string program = "probe-mpich" + steps, by_port = "-n 2 -pmi-port " + program;
    EXPECT_EQ(output_of(kHydraOnBoth + program), job(3, 2, "pmi"));
    EXPECT_EQ(output_of(kHydra + by_port), job(2, 1, "pmi"));
  }
}

TEST(Hydra, EndsWithTheStatusThatARankAsksFor) {
  EXPECT_EQ(shell(kHydraOnBoth + "probe start last:gasnet_exit=7").status, 7);
  EXPECT_EQ(shell(kHydra + "-n 2 probe-mpich start mpi-init last:mpi-abort").status, 5);
  EXPECT_EQ(
      shell(kHydra + "-n 2 probe-mpich mpi-init start mpi-finalize last:gasnet_exit=6").status, 6);
}

TEST(Hydra, FailsWithARankThatDiesOrCannotStart) {
  const auto fails_in_time = AllOf(testing::Ne(0), testing::Ne(124), testing::Ne(137));
  EXPECT_THAT(shell(kHydraOnBoth + "probe start last:die").status, fails_in_time);
  const Outcome outcome = shell(kHydra + "-n 1 probe : -n 1 nabe --unwrap ./absent");
  EXPECT_EQ(outcome.status, 127);
  EXPECT_THAT(outcome.err, HasSubstr("cannot run ./absent"));
}

TEST(Hydra, EndsWhenOneRankHasABadSetting) {
  const Outcome outcome = shell(kHydra + "-n 1 probe : -n 1 env NABE_QUEUE_DEPTH=3 probe");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("NABE_QUEUE_DEPTH"));
}

TEST(Records, OfEverySizeArriveUnchanged) {
  EXPECT_EQ(output_of(kHydraOnBoth + "records"), "3 ranks, pmi\n");
  EXPECT_EQ(output_of(kOpenMpi + "-n 2 records"), "2 ranks, pmix\n");
  EXPECT_EQ(output_of("stand_in_srun 2 records"), "2 ranks, pmi\n");
  EXPECT_EQ(output_of("MPIR_CVAR_PMI_VERSION=2 stand_in_srun 2 records"), "2 ranks, pmi\n");
}

TEST(StandInSrun, HearsOneInitAndOneFinalizeFromNabeAndMpichTogether) {
  for (const std::string& steps : {kMpiFirst, kMpiLast}) {
    EXPECT_EQ(output_of("stand_in_srun 2 probe-mpich" + steps), job(2, 1, "pmi"));
  }
}

// Two tasks, each with these variables, in which $rank is its own.
std::string with_library(const std::string& maker, const std::string& name,
                         const std::string& variables) {
  return "ln -s \"$SOURCE/tests/launchers/" + maker + ".so\" " + name + R"(
    for rank in 0 1; do
      env LD_LIBRARY_PATH=$PWD STAND_IN_RANK=$rank STAND_IN_SIZE=2 )" +
         variables + R"( records & tasks+=($!)
    done
    for task in "${tasks[@]}"; do wait $task; done; ls pmi-left-*)";
}

TEST(StandInLibrary, ServesPlainSrunAndCraysLaunchers) {
  const std::string both_left = "2 ranks, pmi\npmi-left-0\npmi-left-1\n";
  EXPECT_EQ(output_of(with_library("slurms", "libpmi.so.0",
                                   "SLURM_PROCID=$rank SLURM_STEP_NUM_TASKS=2 "
                                   "SLURM_SRUN_COMM_PORT=1")),
            both_left);
  EXPECT_EQ(output_of(with_library("crays", "libpmi2.so.0", "PALS_RANKID=$rank")), both_left);
}

TEST(StandInLibrary, IsNotBelievedAgainstTheLauncher) {
  expect_failure(with_library("crays", "libpmi2.so.0",
                              "PALS_RANKID=0 PALS_LOCAL_SIZE=2 STAND_IN_RANK=0 STAND_IN_SIZE=1"),
                 1, "makes this rank 0 of 1, but PALS_LOCAL_SIZE is 2");
}

TEST(Unreachable, ALauncherIsNamedWithTheEvidenceAndARemedy) {
  expect_failure("PALS_RANKID=1 probe", 1, "Cray PALS (PALS_RANKID=1), but cannot join them");
  expect_failure("SLURM_STEP_NUM_TASKS=2 probe", 1, "use srun --mpi=pmi2");
  expect_failure("PMI_PORT=127.0.0.1:1 PMI_ID=0 probe", 1, "127.0.0.1:1: Connection refused");
  expect_failure("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2 probe", 1, "flux run -o pmi=simple");
  EXPECT_EQ(output_of("PALS_RANKID=1 nabe run -n 1 probe start report system=probe"),
            job(1, 1, "nabe") + job(1, 1, "none"));
}

TEST(Wrapper, ThatClosesTheDescriptorLosesNothing) {
  for (const char* fate : {">&-", ">>victim"}) {
    EXPECT_EQ(output_of("touch victim; " + kHydra + "-n 2 bash -c 'eval \"probe $PMI_FD" + fate +
                        "\"; exit'; cat victim"),
              job(2, 1, "pmi"));
  }
}

TEST(Wrapper, ThatKeepsNoCopyOfTheDescriptorIsNamedAsTheCause) {
  const Outcome outcome =
      shell(kHydra + "-n 2 bash -c 'eval \"exec probe $PMI_FD>>victim\"' || cat victim");
  EXPECT_THAT(outcome.err, HasSubstr("which PMI_FD names, no longer leads to the launcher"));
  EXPECT_THAT(outcome.out, Not(testing::AnyOf(HasSubstr("cmd="), HasSubstr("neighborhoods"))));
}

TEST(Nesting, AnOuterTaskDoesNotHideTheInnerLauncher) {
  EXPECT_EQ(output_of(kOpenMpi + "-n 2 env -u OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS=1 probe"),
            job(2, 1, "pmix"));
  EXPECT_EQ(output_of(kOpenMpi + "-n 1 " + kHydra + "-n 3 probe"), job(3, 1, "pmi"));
  EXPECT_EQ(output_of(kHydra + "-n 2 sh -c '[ $PMI_RANK = 1 ] || " + kOpenMpi + "-n 3 probe'"),
            job(3, 1, "pmix"));
}

TEST(Nesting, WhatARankStartsIsAJobOfItsOwn) {
  EXPECT_EQ(output_of(kHydra + "-n 2 probe start last:system=probe " +
                      "'last:system=nabe run -n 3 probe' 'last:system=" + kHydra + "-n 2 probe'"),
            job(1, 1, "none") + job(3, 1, "nabe") + job(2, 1, "pmi"));
}

TEST(Locale, WithThousandsSeparatorsChangesNothing) {
  EXPECT_EQ(output_of(kHydraOnBoth + "probe locale start report"), job(3, 2, "pmi"));
  EXPECT_EQ(output_of(kOpenMpi + "-n 2 probe locale start report"), job(2, 1, "pmix"));
}

// Leaves the MPI's launcher as the only mpirun in PATH.
std::string with_mpirun_of(const std::string& mpi) {
  return "mkdir bin; ln -s /usr/bin/mpirun." + mpi + " bin/mpirun; PATH=$PWD/bin:$PATH\n" +
         "ln -s /usr/bin/hydra_pmi_proxy bin\n";
}

TEST(Handover, PlacesRanksAndPassesWordsThroughEitherKindOfMpirun) {
  for (const std::string mpi : {"mpich", "openmpi"}) {
    EXPECT_EQ(output_of(with_mpirun_of(mpi) + R"sh(
      MINE='a;b $c' nabe run --hosts beta,alpha:2,beta sh -c \
        'echo "$PMI_RANK$PMIX_RANK $(hostname) $MINE $*"' sh : -n '' "'" | sort)sh"),
              "0 beta a;b $c : -n  '\n1 alpha a;b $c : -n  '\n2 alpha a;b $c : -n  '\n"
              "3 beta a;b $c : -n  '\n");
    EXPECT_EQ(output_of(with_mpirun_of(mpi) + R"(printf 'alpha\r\nalpha\r\nbeta\r\n' >hosts
      PBS_NODEFILE=hosts gasnetrun_ofi -n 3 probe)"),
              job(3, 2, mpi == "mpich" ? "pmi" : "pmix"));
  }
}

TEST(Gasnetrun, GivesAnMpiTheSameRanksWhicheverMpirunIsFirst) {
  EXPECT_EQ(output_of(with_mpirun_of("openmpi") + "gasnetrun_ofi -n 3 probe-mpich" + kMpiLast),
            job(3, 1, "pmi"));
  EXPECT_EQ(
      output_of(with_mpirun_of("mpich") + "gasnetrun_ofi -n 3 env probe-open-mpi" + kMpiFirst),
      job(3, 1, "pmix"));
  EXPECT_EQ(output_of("GASNET_SSH_SERVERS=alpha,beta gasnetrun_ofi -n 2 probe-mpich" + kMpiFirst),
            job(2, 2, "pmi"));
  EXPECT_EQ(output_of("gasnetrun_ofi -n 3 probe"), job(3, 1, "nabe"));
}

}  // namespace
}  // namespace nabe::command
