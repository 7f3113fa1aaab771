// Jobs under mpirun on two hosts made of namespaces, two ranks on each.
#include <signal.h>

#include <thread>

#include "tests/faults/expect.h"

namespace faults {
namespace {

using namespace std::chrono_literals;

class Hosts : public testing::Test {
 protected:
  void SetUp() override {
    if (!shell("tests/hosts/two-hosts.sh true")) {
      GTEST_SKIP() << "network namespaces are not allowed here";
    }
  }

  static Plan plan(Words arguments, const char* timeout = "") {
    return {.shape = {Launcher::kMpirun},
            .arguments = std::move(arguments),
            .environment = {{"NABE_NETWORK_TIMEOUT", timeout},
                            {"OMPI_MCA_oob_tcp_if_include", "wire"},
                            {"OMPI_MCA_plm_rsh_agent", data_file("tests/hosts/remote-shell.sh")}},
            .around_launcher = {data_file("tests/hosts/two-hosts.sh")},
            .launcher_options = {"--host", "alpha:2,beta:2", "--bind-to", "none"}};
  }

  // Runs nft on the host of that process.
  static void filter(pid_t pid, const std::string& rules) {
    ASSERT_TRUE(shell("PATH=$PATH:/usr/sbin nsenter --user --preserve-credentials --net --target " +
                      std::to_string(pid) + " nft '" + rules + "'"));
  }

  // Packets are dropped as they arrive, so that their sender is not told.
  static void drop(const faults::Run& job, int percent) {
    const std::string rules =
        "table inet t { chain c { type filter hook input priority 0; iifname wire numgen random "
        "mod 100 <= " +
        std::to_string(percent - 1) + " drop; }; }";
    for (const char* host : {"alpha", "beta"}) filter(job.await_note(host), rules);
  }

  static void mend(const faults::Run& job) {
    for (const char* host : {"alpha", "beta"}) filter(job.await_note(host), "flush ruleset");
  }

  // mpirun's own daemons take minutes to notice a cut, so they are not waited for.
  static void expect_peer_named(faults::Run& job, double seconds) {
    job.mark();
    Outcome outcome = job.await_ranks();
    EXPECT_LT(outcome.after_mark, bound(seconds)) << outcome;
    EXPECT_TRUE(reported_by_some(outcome, 0, "rank 0: lost rank 2 on beta .10.0.0.2.: .*TIMEOUT"));
  }
};

// The longest cases are left out, and the one that expects a single host.
TEST_F(Hosts, TheBehaviourSuitesCorePasses) {
  Plan suite = plan({"--gtest_random_seed=1",
                     "--gtest_filter=-Collectives.Sizes*:Collectives.More*:Teams.Neighborhoods*"});
  suite.program = "tests/behaviour/behaviour_program";
  const Outcome outcome = run(suite);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_GE(occurrences(outcome.out, " OK ]"), 20) << outcome;
}

TEST_F(Hosts, EachIsANeighborhood) {
  const Outcome outcome = run(plan({"describe_process"}));
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_EQ(occurrences(outcome.out, "4 ranks, 2 neighborhoods, 2 hosts"), 4) << outcome;
}

TEST_F(Hosts, AKilledRankEndsTheJobOnBoth) {
  const Outcome outcome = run(plan({"killed", "3", "9", "holding_a_slot"}));
  EXPECT_TRUE(ended_within(outcome, 137, 1));
  EXPECT_TRUE(reported(outcome, 137, "rank 3 .pid [0-9]+ on beta. was killed"));
}

TEST_F(Hosts, AnExitEndsTheJobOnBoth) {
  const Outcome outcome = run(plan({"one_exits", "gasnet_exit", "7"}));
  EXPECT_TRUE(ended_within(outcome, 7, 2));
  EXPECT_EQ(occurrences(outcome.out, "printf from"), 4) << outcome;
}

TEST_F(Hosts, ACutLinkEndsABusyJob) {
  faults::Run job(plan({"steady"}, "4s"));
  job.await_note("mark");
  drop(job, 100);
  expect_peer_named(job, 4);
}

// FAULTS_TIMEOUT= tries the default.
TEST_F(Hosts, AVanishedPeerEndsAnIdleJob) {
  const char* timeout = getenv("FAULTS_TIMEOUT") ? getenv("FAULTS_TIMEOUT") : "4";
  faults::Run job(plan({"idle"}, timeout));
  job.await_note("mark");
  drop(job, 100);
  for (const long long pid : job.notes("beta")) kill(static_cast<pid_t>(pid), SIGKILL);
  expect_peer_named(job, *timeout ? atof(timeout) : 30);
}

TEST_F(Hosts, AnUnreachablePeerIsNamedAtStartUp) {
  Plan walled = plan({"hello"}, "3s");
  walled.environment["OMPI_MCA_oob_tcp_dynamic_ipv4_ports"] = "2000-2010";
  walled.around_launcher.insert(
      walled.around_launcher.end(),
      {"sh", "-ec",
       "nft 'table inet t { chain c { type filter hook input priority 0; iifname wire tcp dport != "
       "2000-2010 tcp flags == syn drop; }; }'; exec \"$@\"",
       "sh"});
  EXPECT_TRUE(reported_by_some(run(walled), 1, "cannot reach rank 0 on alpha .10.0.0.1."));
}

TEST_F(Hosts, AStoppedRankIsNotDeclaredDead) {
  faults::Run job(plan({"absent", "stopped"}, "2s"));
  const auto stopped = static_cast<pid_t>(job.await_note("absent"));
  std::this_thread::sleep_for(5s);
  kill(stopped, SIGCONT);
  job.release();
  EXPECT_TRUE(ended_quietly(job.finish()));
}

TEST_F(Hosts, ARankThatComputesIsNotDeclaredDead) {
  faults::Run job(plan({"absent", "computing"}, "2s"));
  job.await_note("absent");
  std::this_thread::sleep_for(5s);
  job.release();
  EXPECT_TRUE(ended_quietly(job.finish()));
}

TEST_F(Hosts, AJobSurvivesPacketLoss) {
  faults::Run job(plan({"steady"}));
  job.await_note("mark");
  drop(job, 5);
  std::this_thread::sleep_for(4s);
  job.release();
  EXPECT_TRUE(ended_quietly(job.finish()));
}

TEST_F(Hosts, AJobSurvivesAShortPartition) {
  faults::Run job(plan({"steady"}));
  job.await_note("mark");
  drop(job, 100);
  std::this_thread::sleep_for(3s);
  mend(job);
  job.release();
  EXPECT_TRUE(ended_quietly(job.finish()));
}

}  // namespace
}  // namespace faults
