// nabe run, gasnetrun and nabe status.
#include <csignal>

#include "tests/command/shell.h"

namespace nabe::command {
namespace {

// Words that a parser or a launcher might take for its own, and how printf shows them.
const std::string kAwkward =
    R"(printf '<%s>' '' 'a b' -- -n -np --help '[x,y]' : ++ +z --mca a b run '$HOME' $'\xff\n')";
const std::string kAwkwardShown =
    "<><a b><--><-n><-np><--help><[x,y]><:><++><+z><--mca><a><b><run><$HOME><\xff\n>";

const std::string kLoopbackMpi =
    "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TMPDIR=/tmp "
    "OMPI_MCA_oob_tcp_if_include=lo\n";

// Starts `command` in the background as $job, and lets it finish when the script ends.
std::string beside(const std::string& command) {
  return command + R"sh( & job=$!
    trap 'touch go; wait $job' EXIT
    says() { nabe status "${2-$job}" >report 2>&1 && grep -qE "$1" report; }
    pid_of() { nabe status $job --json | jq ".jobs[0].ranks[$1].pid"; }
  )sh";
}

TEST(Run, StartsTheRanksAskedFor) {
  EXPECT_EQ(output_of("nabe run -n 3 echo x"), "x\nx\nx\n");
  EXPECT_EQ(output_of("nabe run -np 2 -- echo x"), "x\nx\n");
  EXPECT_EQ(output_of("nabe run echo x"), "x\n");
  EXPECT_EQ(output_of("GASNET_PSHM_NODES=2 nabe run echo x"), "x\nx\n");
  EXPECT_EQ(output_of("GASNET_PSHM_NODES=2 nabe run --ranks=1 echo x"), "x\n");
}

TEST(Run, PassesArgumentsAndEnvironmentByteForByte) {
  EXPECT_EQ(output_of("nabe run -n 1 " + kAwkward), kAwkwardShown);
  EXPECT_EQ(output_of("gasnetrun_smp -n 1 -- " + kAwkward), kAwkwardShown);
  EXPECT_EQ(output_of(R"sh(
    env -i 'odd name'=$'a\n\xff' EMPTY= "$(command -v nabe)" run /usr/bin/env |
      grep -av ^NABE_HANDOFF=)sh"),
            "odd name=a\n\xff\nEMPTY=\n");
}

TEST(Run, GivesStandardInputToRankZero) {
  EXPECT_EQ(output_of("echo hello | nabe run -n 3 --label cat"), "[0] hello\n");
}

TEST(Run, EndsWithTheFailingRanksStatus) {
  EXPECT_EQ(shell("nabe run -n 2 sh -c 'exit 7'").status, 7);
  expect_failure("nabe run -n 2 --label ./absent", 127, "cannot run ./absent");
  expect_failure("NABE_QUEUE_DEPTH=3 nabe run true", 1, "NABE_QUEUE_DEPTH is \"3\"");
}

TEST(Run, RefusesWrongUsage) {
  expect_failure("nabe run -n 2", 2, "name a program");
  expect_failure("nabe run -n 2 --", 2, "name a program");
  expect_failure("nabe run ''", 2, "name is empty");
  expect_failure("nabe run -n 0 true", 2, "-n is \"0\"");
  expect_failure("nabe run -n ./program", 2, "-n is \"./program\"");
  expect_failure("nabe run -n 5000 true", 2, "4096");
  expect_failure("nabe run --bind socket true", 2, "core, numa or none");
  expect_failure("nabe run --timeout soon true", 2, "a time such as");
  expect_failure("nabe run --lable true", 2, "no option --lable");
}

TEST(Label, KeepsLinesWholeAndLosesNothing) {
  EXPECT_EQ(output_of(R"(
    nabe run -n 3 --label sh -c 'printf "one "; sleep 0.1; echo line; seq 50000; printf last' >all
    for rank in 0 1 2; do
      sed -n "s/^\[$rank\] //p" all | cmp - <(echo one line; seq 50000; echo last)
    done
    wc -l <all)"),
            "150006\n");
}

TEST(Label, KeepsTheStreamsApartAlsoWhenARankIsKilled) {
  const Outcome outcome = shell("nabe run --label sh -c 'printf out; printf err >&2; kill -9 $$'");
  EXPECT_EQ(outcome.status, 137);
  EXPECT_EQ(outcome.out, "[0] out\n");
  EXPECT_THAT(outcome.err, HasSubstr("[0] err\n"));
}

TEST(Label, NeedsNoHighDescriptorLimitAndLeavesItAsItWas) {
  EXPECT_EQ(
      output_of("ulimit -Sn 64; nabe run -n 30 --label sh -c 'ulimit -n' | sort | sed -n '1p;$p'"),
      "[ 0] 64\n[29] 64\n");
}

TEST(Label, EndsTheJobWhenItsReaderLeaves) {
  EXPECT_EQ(shell("nabe run -n 2 --label yes | head -1 >/dev/null").status, 128 + SIGPIPE);
}

TEST(Bind, LeavesRanksFreeByDefault) {
  output_of(R"sh(
    cpus='grep Cpus_allowed_list /proc/self/status'
    [[ $(nabe run -n 2 $cpus | uniq) == "$($cpus)" ]])sh");
}

TEST(Bind, GivesEachRankItsOwnCoreWithinTheLaunchersCpus) {
  if (output_of("nabe info --json | jq '.hosts[0].cores > 1 and (.ranks[0].bound | not)'") !=
      "true\n") {
    GTEST_SKIP() << "it takes two cores, and no binding";
  }
  EXPECT_EQ(output_of("nabe run -n 2 --bind core nabe info --json | "
                      "jq -c '[.ranks[].bound, .ranks[0].cpus != .ranks[1].cpus]'"),
            "[true,true,true]\n");
  const Outcome crowded = shell(R"sh(
    last=$(grep Cpus_allowed_list /proc/self/status | grep -oE '[0-9]+$')
    for kind in core numa; do
      taskset -c $last nabe run -n 2 --bind $kind nabe info --json |
        jq --arg last $last 'all(.ranks[]; .cpus == $last)'
    done)sh");
  EXPECT_EQ(crowded.out, "true\ntrue\n");
  EXPECT_EQ(crowded.err,
            "nabe: binding asks for 2 cores but may use 1, so ranks will share them\n");
}

TEST(Timeout, SaysWhoWaitedForWhom) {
  const Outcome outcome = shell("nabe run -n 4 --timeout 3s scenes late");
  EXPECT_EQ(outcome.status, 124);
  EXPECT_THAT(
      outcome.err,
      AllOf(HasSubstr("nabe: the job has not finished after 3.0 s"),
            ContainsRegex("ranks 0, 2 and 3 have waited [0-9.]+ s in a barrier for rank 1\n"),
            HasSubstr("rank 1 is running")));
  EXPECT_EQ(output_of("nabe run --timeout 1min echo in time"), "in time\n");
}

TEST(Hosts, MakesOneJobThroughMpirun) {
  if (shell("command -v mpirun").status != 0) GTEST_SKIP() << "mpirun is not installed";
  EXPECT_EQ(output_of(kLoopbackMpi + "nabe run --hosts localhost " + kAwkward), kAwkwardShown);
  EXPECT_EQ(output_of(kLoopbackMpi + "nabe run --hosts localhost:3 --neighborhood-size 2 nabe info "
                                     "--json | jq -c '[.launcher, .neighborhoods[].ranks]'"),
            "[\"pmix\",[0,1],[2]]\n");
  EXPECT_THAT(output_of(kLoopbackMpi +
                        beside("nabe run --hosts localhost:4 --neighborhood-size 2 scenes late") +
                        "await says 'ranks 0, 2 and 3 .* for rank 1'; cat report"),
              HasSubstr("scenes, 4 ranks\n"));
  expect_failure(kLoopbackMpi + "nabe run --hosts localhost --timeout 1s sleep 60", 124,
                 "the job has not finished after 1.0 s");
}

TEST(Gasnetrun, TakesGasnetsOptions) {
  EXPECT_EQ(output_of("A=x gasnetrun_smp -np 2 -N 1 -c 0 -E A,B -k -- printenv A"), "x\nx\n");
  EXPECT_EQ(output_of("gasnetrun_ofi -n 1 -N 1 -v -v -spawner=ssh echo x"),
            "1 rank on this host: echo x\nx\n");
  EXPECT_EQ(output_of("gasnetrun_ofi -t -n 2 touch 'a b'; ls"),
            "2 ranks on this host: touch 'a b'\n");
  expect_failure("gasnetrun_smp true", 2, "-n is required");
  expect_failure("gasnetrun_smp -n 2 -N 2 true", 2, "-N must be 1");
}

TEST(Status, NamesTheRankThatHasNotArrived) {
  for (const std::string size : {"0", "2", "1"}) {
    EXPECT_EQ(output_of(beside("nabe run -n 4 --neighborhood-size " + size + " scenes late") + R"sh(
      await says '^ranks 0, 2 and 3 have waited [0-9.]+ s in a barrier for rank 1$'
      says "^job $job: scenes, 4 ranks" "$(pid_of 2)"
      nabe status | grep -qE "^ *$job +4 +scenes +ranks 0, 2 and 3 have waited"
      nabe status $job --json | jq -c '.jobs[0].ranks | map(.state), .[3].waiting.for')sh"),
              "[\"waiting\",\"running\",\"waiting\",\"waiting\"]\n1\n");
  }
}

TEST(Status, NamesTheTeam) {
  output_of(beside("GASNET_PSHM_NODES=4 scenes late-in-team") + R"sh(
    await says '^rank 2 has waited .* in a barrier on team [0-9]+ \(2 ranks\) for rank 3$'
    await says '^ranks 0 and 1 have waited .* in a barrier for rank [23]$')sh");
}

TEST(Status, SeesAStoppedRank) {
  output_of(beside("nabe run -n 3 scenes late") + R"sh(
    await says 'ranks 0 and 2 have waited'
    stopped=$(pid_of 2)
    kill -STOP $stopped; await says '^rank 2 is stopped$'
    kill -CONT $stopped; await says 'ranks 0 and 2 have waited')sh");
}

TEST(Status, WatchesUntilTheJobEnds) {
  EXPECT_EQ(output_of(beside("nabe run -n 2 scenes late") + R"sh(
    await says 'rank 0 has waited'
    nabe status $job --watch --json | { read -r first; read -r second; touch go; cat >rest
      jq .jobs[0].size <<<"$first $second"; })sh"),
            "2\n2\n");
}

TEST(Status, KeepsAProgramsNameAsText) {
  EXPECT_EQ(output_of(R"sh(name=$'./"\\\e[31m\n\xff{}'; ln -s "$(command -v scenes)" "$name"
                      )sh" +
                      beside(R"(nabe run -n 2 "$name" late)") + R"sh(
    await says 'rank 0 has waited'
    head -1 report | cut -d ' ' -f 3
    nabe status $job --json | jq -a .jobs[0].program)sh"),
            "./\"\\?[31m??{},\n\"./\\\"\\\\\\u001b[31m\\n\\ufffd{}\"\n");
}

TEST(Status, ExplainsAPidThatIsInNoJob) {
  expect_failure("nabe status $$", 1, "is in no job");
  expect_failure("nabe status 2147483647", 1, "there is no process 2147483647");
  expect_failure("nabe status mine", 2, "PID is \"mine\"");
}

}  // namespace
}  // namespace nabe::command
