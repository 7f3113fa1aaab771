// Which hosts a job gets, and what each kind of launcher is told. The launchers are stand-ins.
#include "tests/command/shell.h"

namespace nabe::command {
namespace {

using testing::StartsWith;

// `stand_in NAME ANSWER` makes a program that gives the answer to a question, and otherwise prints
// its name, its arguments, and any file that it has inherited. `place` shows hosts and counts.
const std::string kStandIns = R"sh(
  mkdir only
  stand_in() {
    printf '%s\n' "$2" >only/$1.answer
    printf '%s\n' '#!/bin/sh' \
      'case $1 in --version | --mpi=list | getattr | show) exec /bin/cat "$0.answer";; esac' \
      'echo "${0##*/} $*"' \
      'for word; do case $word in *proc/self/fd/*) /bin/cat "${word#*=}";; esac; done' >only/$1
    /bin/chmod +x only/$1
  }
  place() { local words; words=($("$@" true)); echo "${words[2]}"; }
  PATH=${PATH%%:*}:$PWD/only
)sh";
const std::string kHydra = kStandIns + "stand_in mpiexec 'HYDRA build details:'\n";
const std::string kOpenMpi = kStandIns + "stand_in mpirun 'mpirun (Open MPI) 5.0.11'\n";
const std::string kSrun =
    "stand_in srun $'MPI plugin types are...\\n\\tnone\\n\\tpmi2\\n\\tpmix'\n";

std::string placed(const std::string& script) { return output_of(kHydra + script); }

// `text` is a format for printf.
std::string from_file(const std::string& text, const std::string& options = "-n 4") {
  return kHydra + "printf '" + text + "' >hosts; GASNET_NODEFILE=hosts place gasnetrun_ofi " +
         options;
}

TEST(HostList, SpreadsRanksEvenlyOrAsCounted) {
  EXPECT_EQ(placed(R"(
    place nabe run --hosts a,b -n 5
    place nabe run --hosts a,b,c,d -n 6
    place nabe run --hosts a,b,c -n 2
    place nabe run --hosts 'a:3, b'
    place nabe run --hosts a,b,a -n 3
    place nabe run --hosts 'n[08-10,3]x:2,r[1-2]c[0,1]')"),
            "a:3,b:2\na:2,b:2,c:1,d:1\na:1,b:1\na:3,b:1\na:1,b:1,a:1\n"
            "n08x:2,n09x:2,n10x:2,n3x:2,r1c0:1,r1c1:1,r2c0:1,r2c1:1\n");
}

TEST(HostList, RefusesWhatCannotBeDone) {
  expect_failure(kHydra + "nabe run --hosts , true", 2, "--hosts is empty");
  for (const std::string word : {"a:0", "a;b", "-oa", "$(b)", "a[2-1]", "a[1", "a[0-9999999]"}) {
    const std::string command = "nabe run --hosts='" + word + "' true";
    expect_failure(kHydra + command, 2, '"' + word + "\" is no host");
  }
  expect_failure(kHydra + "nabe run --hosts a:2,b:2 -n 3 true", 2, "add up to 4");
  expect_failure(kHydra + "nabe run --hosts a,a -n 5000 true", 2, "4096");
}

TEST(HostList, ComesFromTheFirstSourceInGasnetsOrder) {
  EXPECT_EQ(placed(R"(
    export SLURM_JOB_ID=1 SLURM_JOB_NODELIST='slurm[1-2]'
    place gasnetrun_ofi -n 2
    for name in OAR_NODEFILE LSB_DJOB_HOSTFILE LSB_HOSTS SSS_HOSTLIST PE_HOSTFILE PBS_NODEFILE \
                GASNET_NODEFILE GASNET_SSH_SERVERS GASNET_SSH_NODEFILE; do
      echo $name >$name; export $name=$name
      [[ $(place gasnetrun_ofi -n 2) == $name:2 ]]
    done
    GASNET_SSH_NODEFILE= place nabe run --hosts auto
    place nabe run --hosts @PE_HOSTFILE
    nabe run -n 2 --dry-run true)"),
            "slurm1:1,slurm2:1\nGASNET_SSH_SERVERS:1\nPE_HOSTFILE:1\n2 ranks on this host: true\n");
  EXPECT_EQ(placed("stand_in scontrol $'a\\nb'; SLURM_JOB_ID=1 place gasnetrun_ofi -n 2"),
            "a:1,b:1\n");
}

TEST(HostList, DropsRepeatedNamesUnlessToldToKeepThem) {
  EXPECT_EQ(placed(R"(
    export GASNET_SSH_SERVERS='a b;a/b'
    place gasnetrun_ofi -n 8
    GASNET_SSH_KEEPDUP=1 place gasnetrun_ofi -n 8
    GASNET_SSH_SERVERS=a:b,c:3 place gasnetrun_ofi -n 5
    GASNET_SSH_SERVERS='a a b b c' place gasnetrun_ofi -n 4 -N 2)"),
            "a:4,b:4\na:2,b:2,a:2,b:2\na:1,b:1,c:3\na:2,b:2\n");
}

TEST(HostList, MayBeShorterThanAskedButNotMissing) {
  const Outcome fewer = shell(kHydra + "GASNET_SSH_SERVERS=a place gasnetrun_ofi -n 4 -N 2");
  EXPECT_EQ(fewer.out, "a:4\n");
  EXPECT_THAT(fewer.err, HasSubstr("-N asks for 2 hosts, but GASNET_SSH_SERVERS gives 1"));
  expect_failure(kHydra + "gasnetrun_ofi -n 4 -N 2 true", 1, "set GASNET_SSH_NODEFILE");
}

TEST(HostList, OfThisHostAloneNeedsNoLauncher) {
  EXPECT_EQ(output_of(kStandIns + R"(
    LSB_HOSTS="$HOSTNAME $HOSTNAME" gasnetrun_ofi -n 2 /bin/echo x
    GASNET_SSH_SERVERS=localhost,b gasnetrun_ofi -n 1 -N 1 /bin/echo y
    gasnetrun_ofi -n 2 -spawner=mpi /bin/echo z)"),
            "x\nx\ny\nz\nz\n");
  EXPECT_THAT(placed("gasnetrun_ofi -n 2 -spawner=mpi true"), HasSubstr("-hosts localhost:2"));
}

TEST(HostFile, GivesTheSameHostsHoweverItWasSaved) {
  for (const char* text :
       {R"(a\nb)", R"(a\r\nb\r\n)", R"(a\rb\r)", R"(\xef\xbb\xbfa\n\xef\xbb\xbfb\n)",
        R"(# caf\xe9\n\n  a \t\n \nb# spare\n#c\n)", R"(a\na\na\nb\n)", R"(a:8\nb:8\n)",
        R"(a slots=2 max_slots=4\nb\tSLOTS = 2\n)",
        R"(a 1 all.q@a UNDEFINED\nb 3 all.q@b 0,1\n)"}) {
    const Outcome outcome = shell(from_file(text));
    EXPECT_EQ(outcome.out + outcome.err, "a:2,b:2\n") << text;
  }
}

TEST(HostFile, FillsNoHostPastItsSlotsWhileAnotherHasRoom) {
  EXPECT_EQ(output_of(from_file(R"(a slots=1\nb:2\nb:2\n)")), "a:1,b:3\n");
  EXPECT_EQ(output_of(from_file(R"(a slots=1\nb slots=3\n)", "-n 6")), "a:2,b:4\n");
}

TEST(HostFile, ThatCannotBeUnderstoodIsExplained) {
  expect_failure(from_file(R"(\xff\xfea\0\n\0)"), 2, "as UTF-16 does; save it as UTF-8");
  expect_failure(from_file(R"(# none\n)"), 2, "hosts (from GASNET_NODEFILE) names no host");
  expect_failure(from_file(R"(a\r\nb\xc2\xa0\r\n)"), 2,
                 "line 2 of hosts (from GASNET_NODEFILE): \"b\\xc2\\xa0\" is no host");
  expect_failure(from_file(R"(a,b\n)"), 2, "write one host a line");
  expect_failure(from_file(R"(a slots=two\n)"), 2, "\"slots=two\" must give 1 to");
  expect_failure(kHydra + "nabe run --hosts @absent true", 2, "No such file");
  expect_failure(kHydra + "nabe run --hosts @only true", 2, "Is a directory");
  EXPECT_THAT(shell(from_file(R"(a b\n)")).err, HasSubstr("ignoring \"b\""));
}

TEST(Handover, GoesByWhatALauncherSaysItIs) {
  EXPECT_THAT(output_of(kStandIns + "stand_in mpirun HYDRA; nabe run --hosts a true"),
              StartsWith("mpirun -hosts a:1 "));
  EXPECT_THAT(output_of(kStandIns + "stand_in mpirun other; stand_in mpiexec '(OpenRTE) 4.1.4'\n" +
                        kSrun + "nabe run --hosts a true"),
              StartsWith("mpiexec -n 1 --bind-to none --host a:1 "));
  expect_failure(kStandIns + "nabe run --hosts a true", 1,
                 "needs mpirun, mpiexec, prterun or srun");
  expect_failure(kStandIns + "stand_in mpirun other; nabe run --hosts a true", 1, "only/mpirun");
}

TEST(Handover, ToOpenMpi) {
  EXPECT_THAT(output_of(kOpenMpi + "MINE=1 gasnetrun_ofi -n 2 -spawner=mpi -c 4 true"),
              AllOf(HasSubstr(" --bind-to core:overload-allowed --host localhost:2 "
                              "--map-by slot:PE=4 "),
                    HasSubstr(" -x MINE "), HasSubstr(" -x NABE_LAUNCHER_PLUGINS ")));
  EXPECT_THAT(output_of(kOpenMpi + "nabe run --hosts a:2,b,a --label true"),
              HasSubstr(" --host a,a,b,a --map-by seq:OVERSUBSCRIBE --tag-output "));
}

TEST(Handover, ToIntelMpi) {
  EXPECT_THAT(output_of(kStandIns + "stand_in mpirun 'Intel(R) MPI'; stand_in mpiexec.hydra ''\n"
                                    "nabe run --hosts a:3,b true"),
              ContainsRegex("^mpiexec.hydra -machinefile .* I_MPI_PIN off -n 4 .*\na:3\nb:1\n$"));
}

TEST(Handover, ToPals) {
  const std::string pals = kStandIns + "stand_in mpiexec 'mpiexec version 1.2 revision d3dd'\n";
  EXPECT_THAT(output_of(pals + "nabe run --hosts a,b -n 5 true"),
              StartsWith("mpiexec -n 5 --envall --hosts a,b --ppn 3 --cpu-bind none "));
  EXPECT_THAT(output_of(pals + "nabe run --hosts a,b:2 true"),
              ContainsRegex(" --hostfile .*\na\nb\nb\n$"));
}

TEST(Handover, ToSlurmWithAPluginThatItOffers) {
  const std::string job = "SLURM_JOB_ID=1 nabe run --hosts b,a:2 true";
  EXPECT_THAT(output_of(kOpenMpi + kSrun + job),
              ContainsRegex("^srun --mpi=pmix .*--ntasks=3 .*=arbitrary .*\nb\na\na\n$"));
  EXPECT_THAT(output_of(kOpenMpi + kSrun +
                        "SLURM_JOB_ID=1 SLURM_JOB_NODELIST=a gasnetrun_ofi -n 2 -spawner=mpi true"),
              StartsWith("mpirun "));
  EXPECT_THAT(output_of(kStandIns + "stand_in srun 'srun: cray_shasta, pmi2'\n" + job),
              StartsWith("srun --mpi=pmi2 "));
  EXPECT_THAT(output_of(kStandIns + "stand_in srun none\n" + job),
              StartsWith("srun --export=ALL "));
}

TEST(Handover, ToFlux) {
  const std::string flux = kOpenMpi + "stand_in flux 'n[1-3]'; export FLUX_URI=local:///none\n";
  EXPECT_THAT(output_of(flux + "gasnetrun_ofi -n 5 -N 2 true"),
              ContainsRegex("^flux run --ntasks=5 --nodes=2 .* --requires=host:n1,n2 "));
  expect_failure(flux + "nabe run --hosts n1:3,n2 true", 2, "flux run shares ranks evenly");
}

}  // namespace
}  // namespace nabe::command
