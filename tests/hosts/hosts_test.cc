// Jobs under mpirun on two hosts made of namespaces, two ranks on each.
#include <gmock/gmock.h>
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

  // A job that says which interfaces it uses, after some shell on alpha, where each command ends
  // with a semicolon.
  static Plan site(const std::string& commands) {
    Plan changed = plan({"describe_network"});
    // The kernel takes up to a second to mark a link as running.
    changed.around_launcher.insert(changed.around_launcher.end(),
                                   {"sh", "-ec", commands + " sleep 1.2; exec \"$@\"", "sh"});
    return changed;
  }

  // $N is 1 on alpha, and 2 on beta.
  static std::string on_each(const std::string& line) {
    return "N=1 sh -ec '" + line + "'; N=2 ip netns exec beta sh -ec '" + line + "';";
  }

  static std::string firewall(const std::string& rule) {
    return "nft \"table inet t { chain c { type filter hook input priority 0; " + rule + "; }; }\"";
  }

  inline static const std::string kSecondLink =
      "ip link add fast type veth peer name fast netns beta;" +
      on_each("ip address add 10.1.0.$N/24 dev fast; ip link set fast mtu 9000 up");

  static void expect_all_use(const Plan& job, const std::string& pattern) {
    const Outcome outcome = run(job);
    EXPECT_TRUE(ended_quietly(outcome));
    EXPECT_THAT(outcome.out, testing::MatchesRegex("([a-z]+ uses " + pattern + "[^\n]*\n){4}"));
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
  EXPECT_TRUE(reported_by_some(run(walled), 1,
                               "cannot reach rank 0 on alpha .10.0.0.1. from beta; tried 10.0.0.1 "
                               "port [0-9]+: .*timed out"));
}

TEST_F(Hosts, ARangeOfPortsGetsAJobThroughAFirewall) {
  Plan walled =
      site(on_each(firewall("iifname wire tcp dport != 2000-2013 tcp flags == syn drop")));
  walled.environment["OMPI_MCA_oob_tcp_dynamic_ipv4_ports"] = "2000-2010";
  walled.environment["NABE_PORTS"] = "2011-2013";
  expect_all_use(walled, "wire at 10.0.0.[12]:201[123]");
}

TEST_F(Hosts, AContainerBridgeWithOneAddressEverywhereIsPassedOver) {
  expect_all_use(
      site(on_each("ip link add docker0 mtu 9000 type veth peer name inner; ip address add "
                   "1.17.0.1/16 dev docker0; ip link set docker0 up; ip link set inner up")),
      "wire");
}

TEST_F(Hosts, TheBetterLinkIsTakenUnlessItIsBlockedOrExcluded) {
  expect_all_use(site(kSecondLink), "fast at 10.1.0.[12]:");
  expect_all_use(site(kSecondLink + on_each(firewall("iifname fast drop"))), "wire");
  expect_all_use(site(kSecondLink + firewall("iifname fast tcp flags == syn drop") + ";"), "wire");
  for (const auto& [name, value] : {std::pair{"NABE_INTERFACES", "^f*"},
                                    {"NABE_INTERFACES", "10.0.0.0/24"},
                                    {"FI_TCP_IFACE", "wire"}}) {
    Plan told = site(kSecondLink);
    told.environment[name] = value;
    expect_all_use(told, "wire");
  }
}

TEST_F(Hosts, ALinkThatAThirdHostLacksIsPassedOver) {
  Plan three =
      site(kSecondLink +
           "echo 10.0.1.3 gamma >>/run/hosts; ip netns add gamma; ip link add side type veth "
           "peer name wire netns gamma; ip address add 10.0.1.1/24 dev side; ip link set side "
           "up; echo 1 >/proc/sys/net/ipv4/ip_forward; ip -n beta route add 10.0.1.0/24 via "
           "10.0.0.1; ip netns exec gamma sh -ec 'ip address add 10.0.1.3/24 dev wire; ip link "
           "set wire up; ip link set lo up; ip route add 10.0.0.0/24 via 10.0.1.1';");
  three.launcher_options[1] = "alpha:2,beta:1,gamma:1";
  expect_all_use(three, "wire");
}

TEST_F(Hosts, IPv6Serves) {
  Plan six = site(on_each("ip address add fd00::$N/64 dev wire nodad"));
  six.environment["NABE_INTERFACES"] = "fd00::/8";
  expect_all_use(six, "wire at .fd00::[12].:");
}

// UCX finds its interfaces in /sys.
TEST_F(Hosts, UcxTakesTheChosenInterface) {
  Plan ucx = site(kSecondLink);
  ucx.environment["NABE_PLUGIN"] = "ucx";
  ucx.environment["NABE_PLUGIN_PATH"] = data_file("net/ucx") + ":" + data_file("net/pmix");
  ucx.around_rank = {"unshare", "--mount", "sh", "-ec", "mount -t sysfs none /sys; exec \"$@\"",
                     "sh"};
  expect_all_use(ucx, "fast at 10.1.0.[12]:");
}

TEST_F(Hosts, AFilterThatLeavesNothingNamesWhatItExcluded) {
  Plan told = site("");
  told.environment["NABE_INTERFACES"] = "ib0";
  const Outcome outcome = run(told);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("ib0.*; wire .10.0.0.[12]. is not allowed"));
}

TEST_F(Hosts, TheDoctorTestsEveryPath) {
  Plan doctor = site(kSecondLink);
  doctor.program = "tools/nabe/nabe";
  doctor.arguments = {"doctor"};
  const Outcome outcome = run(doctor);
  EXPECT_TRUE(ended_quietly(outcome));
  EXPECT_THAT(outcome.out, testing::ContainsRegex(
                               "beta +provider .*, no card, interface fast, .*locked memory"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("from beta +reaches alpha"));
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
