// What is particular to libfabric's TCP providers: their order, addresses, sockets and forced
// paths.
#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <filesystem>
#include <fstream>

#include "net/conformance/support.h"

namespace nabe::net::fabric {
namespace {

using namespace conformance;
using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

std::string fastest() { return Survey().usable.at(0); }

TEST(Providers, NativeTcpLeadsAndSlowOnesArePassedOverWithAReason) {
  if (std::getenv("FI_PROVIDER")) GTEST_SKIP() << "FI_PROVIDER overrides the ranking";
  const Survey survey;
  EXPECT_THAT(survey.usable.at(0), AnyOf("net", "tcp"));
  EXPECT_THAT(survey.usable, Contains("tcp;ofi_rxm").Times(1));
  EXPECT_THAT(survey.usable, Each(Not(AnyOf("shm", "sockets", "psm3", HasSubstr("rxd")))));
  EXPECT_THAT(survey.passed_over, Contains(testing::Pair("sockets", HasSubstr("FI_PROVIDER"))));
  EXPECT_THAT([] { Node node("sockets"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("provider sockets: it is used only")));
}

TEST(Devices, TcpIsRefusedAndForcingDoesNotMakeItTakeThemForHostMemory) {
  const DevicesWanted asked;
  EXPECT_THAT(Node(fastest()).refusal_of_device_memory(), HasSubstr("has no card"));
  const Setting force("NABE_FABRIC_FORCE", "device");
  for (const std::string& provider : Survey().usable) {
    Pair pair(provider);
    EXPECT_THAT(pair.b->refusal_of_device_memory(),
                AnyOf(HasSubstr("FI_HMEM"), HasSubstr("without CUDA")));
    pair.connect();
  }
}

// Opens at a loopback address as a job across hosts would.
Adjust across_hosts_at(const char* ip) {
  return [=](nabe_net_options& options) {
    options.loopback_only = 0;
    options.ip = ip;
  };
}

TEST(Providers, PlainEthernetIsNoReasonToTakePsm3) {
  if (std::getenv("FI_PROVIDER")) GTEST_SKIP() << "FI_PROVIDER overrides the ranking";
  EXPECT_THAT(Survey(false).usable, Not(Contains("psm3")));
}

TEST(Addresses, TheGivenOneIsUsedWhateverLibfabricsVariablesSay) {
  const Setting interface("FI_TCP_IFACE", "nosuch0");
  for (const std::string& provider : Survey().usable) {
    Pair pair(provider, across_hosts_at("127.0.0.9"));
    EXPECT_STREQ(pair.a->info.ip, "127.0.0.9") << provider;
    pair.connect();
  }
  EXPECT_STREQ(std::getenv("FI_TCP_IFACE"), "nosuch0");
}

TEST(Addresses, Ipv6Serves) {
  if (std::ifstream("/proc/net/if_inet6").peek() == EOF) GTEST_SKIP() << "this host has no IPv6";
  for (const std::string& provider : Survey().usable) {
    Pair pair(provider, across_hosts_at("::1"));
    EXPECT_STREQ(pair.a->info.ip, "::1") << provider;
    pair.connect();
  }
}

TEST(Addresses, AJobOnOneHostStaysOnLoopback) {
  const Node node(fastest(), [](nabe_net_options& options) { options.ip = "203.0.113.77"; });
  EXPECT_STREQ(node.info.ip, "127.0.0.1");
}

TEST(Addresses, EveryPortOfARangeIsUsedBeforeItIsNamed) {
  const Adjust range = [](nabe_net_options& options) {
    options.first_port = 23'201;
    options.last_port = 23'202;
    options.host_index = 1;
  };
  for (const std::string& provider : Survey().usable) {
    Pair pair(provider, range);
    EXPECT_STREQ(pair.a->info.address_text, "127.0.0.1:23202");
    EXPECT_STREQ(pair.b->info.address_text, "127.0.0.1:23201");
    EXPECT_THAT([&] { Node third(provider, range); },
                ThrowsMessage<std::runtime_error>(HasSubstr("NABE_PORTS=23201-23202")));
    pair.connect();
  }
}

TEST(Device, ANameThatMatchesNothingIsRefusedWithTheListUnlessTheJobIsOnOneHost) {
  const Setting device("GASNET_OFI_DEVICE", "nosuch0");
  EXPECT_THAT([] { Node node(fastest(), across_hosts_at(nullptr)); },
              ThrowsMessage<std::runtime_error>(
                  AllOf(HasSubstr("GASNET_OFI_DEVICE names 'nosuch0'"),
                        testing::ContainsRegex("cards: .*interfaces: .*lo"))));
  EXPECT_STREQ(Node(fastest()).info.ip, "127.0.0.1");
}

TEST(Device, AnInterfaceThatIsNamedServesTcp) {
  const Setting device("GASNET_OFI_DEVICE", "lo");
  EXPECT_STREQ(Node(fastest(), across_hosts_at("203.0.113.77")).info.ip, "127.0.0.1");
}

TEST(Force, EachWordThatCanBeSeenTakesEffect) {
  const Setting force("NABE_FABRIC_FORCE", "virt_addr,max_msg=1000,no_wait_fd");
  std::string memory(8, 0);
  Node node(fastest());
  EXPECT_EQ(node.expose(memory).origin, reinterpret_cast<uintptr_t>(memory.data()));
  EXPECT_EQ(node.info.packet_size, 1000U);
  EXPECT_EQ(node.info.wait_fd, -1);
  EXPECT_FALSE(plugin().may_sleep(node.net));
}

TEST(Force, ABadWordIsRefusedByName) {
  for (const std::string word : {"mr_lokal", "max_msg=12", "max_msg=1000k", "max_msg="}) {
    const Setting force("NABE_FABRIC_FORCE", "eagain," + word);
    const Survey survey;
    EXPECT_EQ(survey.status, NABE_PLUGIN_FAILED);
    EXPECT_THAT(survey.error.text, HasSubstr("'" + word + "'"));
  }
}

TEST(Opening, APeerCostsUnderOneKiBUntilItIsUsed) {
  const std::string provider = fastest();
  const auto heap_with = [&](uint32_t peers) {
    const auto heap = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    const long before = heap();
    nabe_net_options options{};
    options.provider = provider.c_str();
    options.peers = peers;
    options.loopback_only = 1;
    options.packet_size = kWantedPacket;
    nabe_net* net = nullptr;
    nabe_net_info info{};
    nabe_plugin_error error{};
    EXPECT_EQ(plugin().open(&options, &net, &info, &error), NABE_PLUGIN_OK) << error.text;
    for (uint32_t port = 1; port <= peers; ++port) {
      info.address[2] = port >> 8;  // sin_port; nothing is sent there
      info.address[3] = port;
      uint64_t peer = 0;
      EXPECT_EQ(plugin().add_peer(net, info.address, &peer, &error), NABE_PLUGIN_OK);
    }
    const long used = heap() - before;
    plugin().close(net);
    return used;
  };
  EXPECT_LT((heap_with(8192) - heap_with(1)) / 8192, 1024);
}

TEST(Opening, KeysAreRandom) {
  std::string memory(8, 0);
  Node first(fastest()), second(fastest());
  EXPECT_NE(first.expose(memory).key, second.expose(memory).key);
}

TEST(Failure, APeerThatIsGoneIsNamedWithTheReason) {
  for (const std::string& provider : Survey().usable) {
    for (const bool was_connected : {false, true}) {
      SCOPED_TRACE(provider + (was_connected ? ", connected" : ""));
      Pair pair(provider);
      if (was_connected) pair.connect();
      const std::string address = pair.b->info.address_text;
      pair.b.reset();
      // Writing to the dead socket more than once would raise SIGPIPE.
      for (int packet = 0; packet < 3; ++packet) pair.a->send(pair.to_b, "anyone?");
      pair.until([&] { return pair.a->send(pair.to_b, "anyone?") == NABE_PLUGIN_FAILED; });
      EXPECT_THAT(pair.a->error.text, AllOf(HasSubstr(address), HasSubstr("refused")));
    }
  }
}

TEST(Failure, AWriteInManyChunksToAPeerThatGoesFailsOnce) {
  const Setting force("NABE_FABRIC_FORCE", "max_msg=1000000");
  for (const std::string& provider : Survey().usable) {
    SCOPED_TRACE(provider);
    std::string memory(size_t{64} << 20, 0);  // more than sockets buffer
    Pair pair(provider);
    const nabe_net_key key = pair.b->expose(memory);
    const std::string address = pair.b->info.address_text;
    pair.connect();
    pair.write(key, 0, memory.data(), memory.size());
    plugin().poll(pair.a->net);
    pair.b.reset();
    pair.until([&] { return !pair.a->failures.empty(); });
    for (int more = 0; more < 100; ++more) plugin().poll(pair.a->net);
    EXPECT_THAT(pair.a->failures,
                testing::ElementsAre(testing::Pair(pair.to_b, HasSubstr(address))));
    EXPECT_THAT(pair.a->cookies, IsEmpty());
  }
}

TEST(Failure, AnOversizedPacketFromAnotherJobIsDropped) {
  Pair pair(fastest());
  pair.connect();
  Node stranger(fastest(), 2 * kWantedPacket);
  const uint64_t victim = stranger.add(*pair.b);
  stranger.require(pair.answer([&] {
    plugin().poll(stranger.net);
    return stranger.send(victim, noise(kWantedPacket + 100));
  }));
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  pair.until([&] {
    plugin().poll(stranger.net);
    return std::chrono::steady_clock::now() > end;
  });
  EXPECT_EQ(pair.b->packets.size(), 0U);
  pair.connect();
  EXPECT_THAT(pair.b->failures, IsEmpty());
}

TEST(Connections, OnLoopbackNeitherEndIsPaced) {
  Pair pair(Survey().usable.at(0));
  pair.connect();
  unsigned ends = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    tcp_info state{};
    socklen_t size = sizeof state;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &state, &size) != 0 ||
        state.tcpi_state != TCP_ESTABLISHED) {
      continue;
    }
    std::array<char, 17> algorithm{};
    size = algorithm.size() - 1;
    getsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), &size);
    EXPECT_STREQ(algorithm.data(), "reno");
    ++ends;
  }
  EXPECT_EQ(ends, 2U);
}

}  // namespace
}  // namespace nabe::net::fabric
