// nabe itself, and its info, doctor, settings and bench.
#include <cstdlib>

#include "core/base/limits.h"
#include "tests/command/shell.h"
#include "tools/nabe/bench_report.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

TEST(Nabe, HasHelpWithAnExampleForEveryCommand) {
  for (const std::string command : {"nabe", "nabe run", "nabe status", "nabe info", "nabe doctor",
                                    "nabe bench", "nabe settings", "gasnetrun_smp"}) {
    EXPECT_THAT(output_of(command + " --help"),
                AllOf(HasSubstr("Usage: " + command), HasSubstr("Example:\n  " + command)));
    expect_failure(command + " -n 1 --nonsense", 2, "See " + command + " --help");
  }
  EXPECT_EQ(output_of("nabe help run"), output_of("nabe run -h"));
  EXPECT_EQ(output_of("nabe --version"), std::string("nabe ") + kVersion + "\n");
}

TEST(Nabe, NamesItsCommandsWhenGivenNone) {
  expect_failure("nabe", 2, "run, status, info, doctor, bench");
  expect_failure("nabe rnu", 2, "there is no command rnu");
}

TEST(Nabe, FailsIfItsOutputIsLost) {
  expect_failure("nabe settings >/dev/full", 1, "cannot write");
}

TEST(Text, ListsRanksAsPeopleWould) {
  EXPECT_EQ(format_ranks(std::vector<uint32_t>{4}), "rank 4");
  EXPECT_EQ(format_ranks(std::vector<uint32_t>{0, 1, 2}), "ranks 0, 1 and 2");
  EXPECT_EQ(format_ranks(std::vector<uint32_t>{0, 2, 3, 4, 5, 9}), "ranks 0, 2 to 5 and 9");
}

TEST(Text, KeepsOnlyVisibleCharacters) {
  EXPECT_EQ(printable("鍋 é"), "鍋 é");
  EXPECT_EQ(printable("\x1b|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xef\xbf\xbf|\xe9\x8d"),
            "?|??|??|???|???|??");
}

TEST(Info, DescribesThisMachineWhenAlone) {
  EXPECT_THAT(output_of("nabe info"), ContainsRegex("machine: .*[0-9] cores?, .* GiB\n"));
  EXPECT_EQ(output_of("nabe info --json | jq -c --arg host $(uname -n) "
                      "'[.launcher, .network, (.neighborhoods[] | .host == $host, .ranks)]'"),
            "[\"none\",null,true,[0]]\n");
}

TEST(Info, DrawsTheJobAndSaysWhyRanksAreApart) {
  EXPECT_THAT(output_of("nabe run -n 3 --neighborhood-size 2 nabe info"),
              AllOf(HasSubstr("3 ranks in 2 neighborhoods on 1 host"),
                    ContainsRegex("between neighborhoods: plugin fabric, provider [a-z]+"),
                    ContainsRegex("neighborhood 0: ranks 0 and 1\n    rank 0: pid [0-9]+, "),
                    ContainsRegex("neighborhood 1: rank 2\n    apart because --neighborhood-size"),
                    HasSubstr("at 127.0.0.1:")));
  EXPECT_EQ(
      output_of(
          "GASNET_PSHM_NODES=3 nabe info --json | jq -c '[.launcher, .network, "
          "(.neighborhoods[] | .ranks, .apart_because), ([.ranks[].pid] | unique | length)]'"),
      "[\"nabe\",null,[0,1,2],null,3]\n");
}

const std::string kStandInDevices = "export LD_LIBRARY_PATH=$SOURCE/tests/device; ";

TEST(Info, ListsTheDevicesAndWhichRankSeesWhich) {
  EXPECT_THAT(output_of(kStandInDevices + "nabe info"),
              AllOf(HasSubstr("\ndevice 1: Stand-in GPU, 1.0 GiB, at 0000:A1:00.0\n"),
                    HasSubstr(", devices 0,1\n")));
  EXPECT_EQ(output_of(kStandInDevices + R"(
    nabe run -n 3 bash -c 'seen=(1 "" 0,1)
      CUDA_VISIBLE_DEVICES=${seen[${NABE_HANDOFF%% *}]} exec nabe info --json' |
      jq -c '[.hosts[0].devices[].bus], [.ranks[].devices]')"),
            "[\"0000:A1:00.0\",\"0000:A0:00.0\"]\n[[0],[],[1,0]]\n");
}

TEST(Doctor, ListsTheDevicesOrSaysWhyThereAreNone) {
  EXPECT_THAT(output_of(kStandInDevices + "nabe doctor"),
              ContainsRegex("device 1 +Stand-in GPU, 1 GiB, at 0000:A1:00.0\n"));
  EXPECT_THAT(output_of("touch libcuda.so.1; LD_LIBRARY_PATH=$PWD nabe doctor"),
              ContainsRegex("driver +there is no CUDA driver: "));
}

TEST(Doctor, PassesOnASoundInstall) {
  EXPECT_THAT(output_of("NABE_EXIT_GRACE=2s nabe doctor"),
              AllOf(ContainsRegex("NABE_EXIT_GRACE +2s\n"), HasSubstr("taken: the fastest"),
                    HasSubstr("passed over: "), ContainsRegex("plugin pmix +/.*libnabe-pmix.so\n"),
                    ContainsRegex("shared memory +passed"),
                    ContainsRegex("network +passed on provider"), HasSubstr("\n0 problems")));
}

std::string complaints(const std::string& setup, int status) {
  const Outcome outcome =
      shell(setup + R"sh( nabe doctor --json | jq -r '.findings[] | select(.level != "ok") |
                  "\(.level): \(.subject): \(.text): \(.remedy)"')sh");
  EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
  return outcome.out;
}

TEST(Doctor, GivesEachTroubleItsRemedy) {
  EXPECT_THAT(complaints(R"(NABE_QUEUE_DEPTH='"3\' NABE_QUEUE=1)", 1),
              AllOf(HasSubstr("problem: NABE_QUEUE_DEPTH: \"3\\: unset it, or give it a power"),
                    HasSubstr("warning: NABE_QUEUE: 1: there is no such setting")));
  EXPECT_THAT(
      complaints("ulimit -Sn 200; NABE_PLUGIN_PATH=/absent", 0),
      AllOf(ContainsRegex("warning: descriptors: 200: .*ulimit -n"),
            ContainsRegex("plugin fabric: .*/absent/libnabe-fabric.so: missing: .*libfabric1"),
            HasSubstr("warning: plugin pmix")));
  EXPECT_THAT(complaints("FI_PROVIDER=absent", 1),
              ContainsRegex("problem: provider: .*FI_PROVIDER"));
  EXPECT_THAT(complaints("GASNET_MAX_SEGSIZE=4KB", 1), HasSubstr("problem: shared memory: "));
}

TEST(Settings, AreInTheManualAsTheyAreDeclared) {
  EXPECT_THAT(output_of("cat \"$SOURCE/docs/settings.md\""),
              HasSubstr("\n\n" + output_of("nabe settings") + "\n"))
      << "replace the manual's table by the output of `nabe settings`";
}

TEST(Bench, RunsEveryKernelRightlyOnBothTransports) {
  EXPECT_EQ(output_of(kStandInDevices + R"(
    nabe bench all -n 3 --neighborhood-size 2 --sizes 0,27,4099 --time 1ms --json >results
    nabe bench --list --json | jq -c --slurpfile got results '$got[0].results as $results |
      [.measurements[].name] - [$results[].name],
      ($results | all(.correct and .nanoseconds > 0), (map([.peer, .path]) | unique))')"),
            "[]\ntrue\n[[null,null],[1,\"shared memory\"],[2,\"network\"]]\n");
}

TEST(Bench, LeavesOutTheDeviceGroupWhereThereIsNoDevice) {
  const std::string none = kStandInDevices + "CUDA_VISIBLE_DEVICES= nabe bench -s 8 -t 1ms ";
  const Outcome outcome = shell(none + "device put");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("\nput "), Not(HasSubstr("device_"))));
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex("nabe bench: leaving out the device group: rank 0: "
                                    "there is no device 0[^\n]*\n"));
  expect_failure(none + "device", 1, "none of those can be measured here");
}

TEST(Bench, NoticesDamagedData) {
  EXPECT_THAT(output_of("nabe run -n 2 scenes sabotage"),
              testing::MatchesRegex("[0-9]{2,} noticed\n"));
}

TEST(Bench, PrintsATableAndDrawsAChart) {
  const Outcome outcome = shell(
      "nabe run -n 2 nabe bench put,coll_barrier -s 1k,4097 -t 1ms --svg 'a b.svg'; "
      "xmllint --xpath 'count(//*[name()=\"circle\"])' 'a b.svg'");
  EXPECT_THAT(
      outcome.out,
      ContainsRegex("2 ranks in 1 neighborhood on 1 host\n\nname +size +time +rate +bandwidth"
                    " +to\nput +1 KiB .*B/s +rank 1, shared memory\nput +4097 B .*\n"
                    "coll_barrier +0 B .*/s\n4"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Bench, ShowsProgressOnATerminal) {
  EXPECT_THAT(output_of("script -qec 'nabe bench put -s 8,16 -t 1ms' /dev/null"),
              HasSubstr("\r2/2 put, 16 B"));
}

std::string planned(const std::string& arguments) {
  return output_of("nabe bench --list --json " + arguments +
                   " | jq -r '.measurements[] | \"\\(.name) \\(.sizes)\"'");
}

TEST(Bench, SelectsByNameAndSize) {
  EXPECT_EQ(planned("PUT --sizes '4-16, 1 KiB'"), "put [4,7,8,13,16,1024]\n");
  EXPECT_EQ(planned("am_short --sizes 0-100/30"), "am_short [0,28,60]\n");
  EXPECT_EQ(planned("'reduce_?32_xor' -s 9"), "reduce_i32_xor [8]\nreduce_u32_xor [8]\n");
  EXPECT_EQ(planned("am_two -s 1"), "am_two_senders [1]\nam_two_pollers [1]\n");
  EXPECT_THAT(planned("rma --sweep"), AllOf(ContainsRegex("^put .1,2,3,4,7,[0-9,]*,67108864.\n"),
                                            HasSubstr(",1073741824]"), Not(HasSubstr("am_"))));
}

TEST(Bench, LeavesOutWhatTheSegmentCannotHold) {
  const Outcome outcome = shell("GASNET_MAX_SEGSIZE=8MB nabe bench put -s 8,32M -t 1ms");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr(" 8 B "), Not(HasSubstr("32 MiB"))));
  EXPECT_THAT(outcome.err, HasSubstr("leaving out put from 32 MiB"));
}

TEST(Bench, RefusesWrongUsage) {
  expect_failure("nabe bench putt", 2, "no measurement is called \"putt\"");
  expect_failure("nabe bench -s big", 2, "--sizes has \"big\"");
  expect_failure("nabe bench -s 8-4", 2, "smaller end");
  expect_failure("nabe bench -s 2G", 2, "the most is");
  expect_failure("nabe bench -s 0-1M/1", 2, "10000 steps");
  expect_failure("nabe bench am_medium -s 1M", 2, "am_medium takes 1 to 65416 bytes");
  expect_failure("nabe bench -n 1", 2, "at least two ranks");
  expect_failure("nabe bench -n 5000", 2, "4096");
  expect_failure("nabe bench --peer 2", 2, "--peer takes a rank from 1 to 1");
  expect_failure("nabe run -n 2 nabe bench -n 3", 2, "the launcher started 2");
  expect_failure("nabe bench --svg absent/chart.svg", 1, "cannot write absent/chart.svg");
}

TEST(Bench, KeepsAHostsNameAsTextAndShowsAWrongResult) {
  BenchReport report;
  report.host = "</text><script>&\"\\{}\x01\xff";
  report.points = {{&bench::all_kernels()[0], 8, std::nullopt, {1, 1, 1, false}}};
  setenv("CHART", draw_chart(report).c_str(), 1);
  setenv("JSON", to_json(report).c_str(), 1);
  EXPECT_THAT(output_of(R"(xmllint --xpath 'string(/*)' - <<<"$CHART")"),
              HasSubstr("on </text><script>&\"\\{}??: "));
  EXPECT_EQ(output_of(R"(jq -r '.host, .results[0].correct' <<<"$JSON")"),
            "</text><script>&\"\\{}\x01\xef\xbf\xbd\nfalse\n");
  EXPECT_THAT(format_points(report), HasSubstr("WRONG RESULT"));
}

}  // namespace
}  // namespace nabe::command
