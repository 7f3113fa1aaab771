// What the UCX plugin promises beyond the contract: the user's variables, and its own protocol.
#include <sys/mman.h>

#include "net/conformance/support.h"
#include "net/ucx/messages.h"

namespace nabe::net::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

auto is_refused_with(const std::string& words) {
  return testing::ThrowsMessage<std::runtime_error>(HasSubstr(words));
}

TEST(UcxVariables, OneHostUsesNoCardUnlessAsked) {
  const Survey survey;
  EXPECT_THAT(survey.usable, ElementsAre("tcp"));
  EXPECT_THAT(survey.passed_over, ElementsAre(testing::Pair("rdma", HasSubstr("on one host"))));
}

TEST(UcxVariables, TransportsThatTheUserLeftOutArePassedOver) {
  for (const std::string list : {"sm,self", "^tcp,ib"}) {
    const Setting transports("UCX_TLS", list);
    const Survey survey;
    EXPECT_THAT(survey.usable, IsEmpty());
    EXPECT_THAT(survey.passed_over, testing::Each(testing::Pair(testing::_, HasSubstr(list))));
    EXPECT_THAT([] { Node node("tcp"); }, is_refused_with("UCX_TLS=" + list));
  }
}

TEST(UcxVariables, TheUsersDevicesBindOnlyAJobAcrossHosts) {
  const Setting devices("UCX_NET_DEVICES", "nosuch0");
  EXPECT_STREQ(Node("tcp").info.ip, "127.0.0.1");
  EXPECT_STREQ(std::getenv("UCX_NET_DEVICES"), "nosuch0");
  EXPECT_THAT(
      [] { Node node("tcp", [](nabe_net_options& options) { options.loopback_only = 0; }); },
      is_refused_with("UCX_NET_DEVICES=nosuch0 leaves out lo"));
}

TEST(UcxVariables, TheUsersPortRangeHoldsUnlessNabeHasOne) {
  const Setting range("UCX_TCP_PORT_RANGE", "23200-23299");
  EXPECT_THAT(Node("tcp").info.address_text, testing::StartsWith("127.0.0.1:232"));
  const Node node("tcp", [](nabe_net_options& options) {
    options.first_port = 23'300;
    options.last_port = 23'399;
  });
  EXPECT_THAT(node.info.address_text, testing::StartsWith("127.0.0.1:233"));
}

TEST(UcxVariables, ABadValueIsNamed) {
  for (const auto& [name, value] :
       {std::pair("UCX_TCP_PORT_RANGE", "9-1"), std::pair("UCX_MAX_EAGER_RAILS", "several")}) {
    const Setting bad(name, value);
    EXPECT_THAT([] { Node node("tcp"); }, is_refused_with(value));
  }
}

TEST(UcxVariables, ForcingIsRefusedAcrossHostsAndAnUnknownWordIsNamed) {
  {
    const Setting force("NABE_UCX_FORCE", "rma");
    EXPECT_THAT(
        [] { Node node("tcp", [](nabe_net_options& options) { options.loopback_only = 0; }); },
        is_refused_with("only for a job on one host"));
  }
  const Setting force("NABE_UCX_FORCE", "rdma");
  EXPECT_THAT([] { Node node("tcp"); }, is_refused_with("'rdma'"));
}

TEST(UcxDevices, TcpIsRefusedEvenIfAsked) {
  const DevicesWanted asked;
  EXPECT_THAT(Node("tcp").refusal_of_device_memory(), HasSubstr("tcp has no card"));
}

TEST(UcxDevices, AUcxWithoutCudaIsRefusedOnACardsPathsToo) {
  const DevicesWanted asked;
  const Setting force("NABE_UCX_FORCE", "rma"), no_gpu("CUDA_VISIBLE_DEVICES", "");
  Pair pair("tcp");
  EXPECT_THAT(pair.b->refusal_of_device_memory(),
              testing::AnyOf(HasSubstr("needs UCX 1.19"), HasSubstr("without CUDA")));
  pair.connect();
}

TEST(UcxDevices, AWindowWhoseKeySaysDeviceIsReachedOnlyByPutsAndGets) {
  const Setting force("NABE_UCX_FORCE", "rma");
  Pair pair("tcp");
  std::string source = noise(kMiB), target(kMiB, 0);
  nabe_net_key key = pair.b->expose(target);
  key.origin |= ucx::kOnDevice;
  pair.write(key, 0, source.data(), kMiB);
  pair.until([&] { return pair.a->events() == 1; });
  EXPECT_TRUE(target == source);

  pair.b_polls = false;  // so no message is answered
  pair.write(key, 1, source.data(), kMiB);
  pair.until([&] { return pair.a->events() == 2; });
  EXPECT_THAT(pair.a->failures, ElementsAre(testing::Pair(pair.to_b, HasSubstr("refused"))));
}

// UCX then cuts each message up, and can send none at once.
TEST(UcxProtocol, SmallSegmentsCarryLargeTransfers) {
  const Setting size("UCX_TCP_TX_SEG_SIZE", "2k");
  Pair pair("tcp");
  std::string source = noise(kMiB), target(kMiB, 0), back = target;
  const nabe_net_key key = pair.b->expose(target);
  pair.write(key, 0, source.data(), kMiB);
  pair.until([&] { return pair.a->events() == 1; });
  pair.read(key, 0, back.data(), kMiB);
  pair.until([&] { return pair.a->events() == 2; });
  EXPECT_TRUE(back == source);
}

TEST(UcxProtocol, AWindowMayBeWithdrawnAndUnmappedInTheMiddleOfATransfer) {
  constexpr size_t kSize = 64 * kMiB;  // more than sockets buffer
  std::string local(kSize, 'x');
  for (const bool writing : {false, true}) {
    Pair pair("tcp");
    Node& b = *pair.b;
    auto* memory = static_cast<char*>(
        mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    nabe_net_key key{};
    b.require(plugin().expose(b.net, memory, kSize, true, &b.window, &key, &b.error));
    local[0] = 'x';
    if (writing) {
      pair.write(key, 0, local.data(), kSize);
    } else {
      pair.read(key, 0, local.data(), kSize);
    }
    pair.until([&] { return memory[0] == local[0]; });
    plugin().withdraw(b.net, b.window);
    ASSERT_EQ(mprotect(memory, kSize, PROT_NONE), 0);
    pair.until([&] { return pair.a->events() != 0; });
    EXPECT_THAT(pair.a->failures, ElementsAre(testing::Pair(pair.to_b, HasSubstr("refused"))));
    pair.connect();
    munmap(memory, kSize);
  }
}

TEST(UcxProtocol, APeerThatClosesWithNothingOwedIsNoFailure) {
  Pair pair("tcp");
  pair.connect();
  pair.b.reset();
  pair.poll_for(std::chrono::milliseconds(50));
  EXPECT_THAT(pair.a->failures, IsEmpty());
}

TEST(UcxProtocol, AStalledPeerHoldsUpNoOther) {
  Pair pair("tcp");
  Node stalled("tcp");
  Node& a = *pair.a;
  const uint64_t to_stalled = a.add(stalled);
  std::string memory(8, '-');
  const nabe_net_key theirs = stalled.expose(memory);
  while (a.send(to_stalled, "waiting") == NABE_PLUGIN_OK) {
  }
  while (plugin().write(a.net, to_stalled, theirs, 0, "x", 1, nullptr, &a.error) ==
         NABE_PLUGIN_OK) {
  }
  pair.connect();
  pair.write(pair.b->expose(memory), 0, "12345678", 8);
  pair.until([&] { return a.events() != 0; });
  EXPECT_EQ(memory, "12345678");
}

}  // namespace
}  // namespace nabe::net::conformance
