// What sites do to a job: wrappers, containers, limits and uneven networks. And jobs with no
// launcher.
#include <sstream>

#include "tests/faults/shapes.h"

namespace faults {
namespace {

SHAPE_SUITE(Site, kNabeRun, kNabeRunAcross, kMpirun, kMpirunAcross);
SHAPE_SUITE(UnevenNetwork, kNabeRunAcross, kMpirunAcross);
SHAPE_SUITE(Hosted, kAlone, (Shape{Launcher::kVariable, 1, 1}), (Shape{Launcher::kVariable, 2, 1}));

Words after(const std::string& line) { return {"bash", "-c", line + "; exec \"$@\"", "bash"}; }

// In a network namespace of its own, with only loopback.
Words isolated(const std::string& line) {
  return {"unshare", "--map-root-user",
          "--net",   "sh",
          "-ec",     "PATH=$PATH:/usr/sbin; ip link set lo up; " + line + "; exec \"$@\"",
          "sh"};
}
bool may_isolate() { return shell("unshare --map-root-user --net --uts true"); }

TEST_P(Site, AWrapperMayCloseOrReuseDescriptors) {
  for (const char* change : {"$fd>&-", "$fd</dev/null"}) {
    EXPECT_TRUE(ended_quietly(
        run({.shape = GetParam(),
             .arguments = {"hello"},
             .around_rank =
                 after(std::string("for fd in {3..99}; do eval \"exec ") + change + "\"; done")})));
  }
}

TEST_P(Site, TheProgramsLocaleDoesNotMatter) {
  for (const char* separator : {" ", ",", "."})
    EXPECT_TRUE(ended_quietly(play({"with_separators", separator})));
}

TEST_P(Site, EveryRankSeesRankZerosVariables) {
  EXPECT_TRUE(ended_quietly(run(
      {.shape = GetParam(),
       .arguments = {"common_environment"},
       .environment = {{"CHANGED", "first"}, {"REMOVED", "first"}, {"NUMBER", "1"}},
       .around_rank = only_on_rank_one("export CHANGED=second ADDED=x NUMBER=2; unset REMOVED")})));
}

TEST_P(Site, TheLargestSegmentOnOfferCanBeHadUnderLimits) {
  for (const std::string limit : {"-f 1000000", "-v 3000000"}) {
#ifdef __SANITIZE_ADDRESS__
    if (limit.starts_with("-v")) continue;  // its shadow memory alone is over any such limit
#endif
    EXPECT_TRUE(ended_quietly(run({.shape = GetParam(),
                                   .arguments = {"takes_the_offer"},
                                   .around_rank = after("ulimit " + limit)})))
        << limit;
  }
}

TEST_P(Site, ShortSocketQueuesAndFewDescriptorsSuffice) {
  if (!may_isolate()) GTEST_SKIP() << "namespaces are not allowed here";
  Shape many = GetParam();
  many.ranks = 12;
  many.neighborhood_size *= 2;
  EXPECT_TRUE(
      ended_quietly(run({.shape = many,
                         .arguments = {"hello"},
                         .around_launcher = isolated("echo 1 >/proc/sys/net/core/somaxconn"),
                         .around_rank = after("ulimit -n 100")})));
}

TEST(Launcher, NeedNotPassSettingsOn) {
  const Outcome outcome =
      run({.shape = kMpirunAcross,
           .arguments = {"describe_process"},
           .environment = {{"NABE_QUEUE_DEPTH", "8"}},
           .around_rank = only_on_rank_one("unset NABE_QUEUE_DEPTH GASNET_SUPERNODE_MAXSIZE")});
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "2 neighborhoods"), 4) << outcome;
}

TEST_P(Site, ALimitOfFewerThanFortyDescriptorsSuffices) {
  EXPECT_TRUE(ended_quietly(
      run({.shape = GetParam(), .arguments = {"hello"}, .around_rank = after("ulimit -n 39")})));
}

TEST(Containers, WithAHostNameEachStillShareMemory) {
  if (!may_isolate()) GTEST_SKIP() << "namespaces are not allowed here";
  for (const Shape& shape : {kMpirun, kMpirunAcross}) {
    Words contained = after("hostname box$PMIX_RANK");
    contained.insert(contained.begin(), {"unshare", "--uts"});
    const Outcome outcome = run({.shape = shape,
                                 .arguments = {"describe_process"},
                                 .around_launcher = isolated("true"),
                                 .around_rank = contained});
    EXPECT_TRUE(ended_quietly(outcome));
    const char* layout =
        shape.neighborhood_size ? "2 neighborhoods, 2 hosts" : "1 neighborhoods, 1 hosts";
    EXPECT_EQ(occurrences(outcome.out, layout), 4) << outcome;
  }
}

TEST(StartUp, TakesARecordForEachNeighborhoodAndFetchesAddressesOnFirstUse) {
  const Outcome outcome = run({{Launcher::kMpirun, 2, 16}, {"start_up_counts"}});
  EXPECT_TRUE(ended_quietly(outcome));
  int publishers = 0, records = 0, early_fetches = 0, all_fetches = 0;
  std::istringstream(outcome.out) >> publishers >> records >> early_fetches >> all_fetches;
  EXPECT_EQ(publishers, 8);
  EXPECT_EQ(records, 16 + 8 * 8) << "each reads rank 0's, and each leader every leader's";
  EXPECT_LT(early_fetches, 8 * 7);
  EXPECT_GE(all_fetches, 8 * 7);
}

TEST_P(UnevenNetwork, AllFallBackTogetherAndSaySoOnce) {
  Plan plan = with_fault(GetParam(), "shut");
  plan.arguments = {"describe_network"};
  const Outcome outcome = run(plan);
  EXPECT_TRUE(
      reported(outcome, 0, "using provider .*, because .* does not open on rank 1 .*on fire"));
  const std::string provider = outcome.out.substr(outcome.out.rfind(" through "));
  EXPECT_EQ(occurrences(outcome.out, provider), 4) << outcome;
}

TEST_P(UnevenNetwork, AllTakeTheOnlyProviderThatOneRankHas) {
  const Outcome outcome = run({.shape = GetParam(),
                               .arguments = {"describe_network"},
                               .around_rank = only_on_rank_one("export FI_PROVIDER=tcp,ofi_rxm")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "through tcp"), 4) << outcome;
}

TEST_P(UnevenNetwork, WithNoneInCommonEachReasonIsGiven) {
  EXPECT_TRUE(reported_by_some(run(with_fault(GetParam(), "shut_all")), 1,
                               "no usable network provider: .* does not open on rank 1 .*on fire"));
}

TEST_P(UnevenNetwork, ASegmentThatCannotBeRegisteredWorks) {
  Plan plan = with_fault(GetParam(), "unexposed");
  plan.arguments = {"describe_network"};
  EXPECT_TRUE(reported(run(plan), 0, "rank 1: .*cannot register a segment of 1 MiB.*on fire"));
}

// No collective of eight joins ranks 1 and 6.
TEST(Doctor, NamesABlockedPathAndTestsTheRest) {
  Plan plan = with_fault({Launcher::kNabeRun, 1, 8}, "deaf");
  plan.program = "tools/nabe/nabe";
  plan.arguments = {"doctor"};
  const Outcome outcome = run(plan);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "no answer from"), 2) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "problem: open the firewall"), 2) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "reaches 7 others"), 6) << outcome;
}

TEST_P(Hosted, WorkersJoinOneJobAfterAnotherAndKeepNothing) {
  for (const char* pollers : {"0", "1"}) {
    const Outcome outcome = play({"joins_and_leaves"}, {{"NABE_POLLING_THREADS", pollers}});
    EXPECT_TRUE(ended_quietly(outcome));
    EXPECT_EQ(occurrences(outcome.out, "ended with 0"), 3) << outcome;
    EXPECT_EQ(occurrences(outcome.out, "ended with 5"), 1) << outcome;
  }
}

TEST_P(Hosted, AWorkersDeathEndsTheOthers) {
  for (const char* when : {"before", "after"}) {
    const Outcome outcome = play({"hosted_rank_dies", when});
    EXPECT_TRUE(reported_by_some(outcome, 0, "was killed|lost rank|cannot reach|cannot listen"));
    EXPECT_EQ(occurrences(outcome.out, "ended with 1"), 3) << outcome;
  }
}

TEST(Join, AMistakeIsReturnedWithItsReason) {
  const Outcome outcome = run({kAlone, {"join_is_refused"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.reports.size(), 6U) << outcome;
  for (const char* reason : {"no rank 2 in a job of 2", "all-gather returned 17", "in rank order"})
    EXPECT_EQ(occurrences(outcome.err, reason), 1) << outcome;
}

}  // namespace
}  // namespace faults
