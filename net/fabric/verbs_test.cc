// What is particular to the fabric plugin on a verbs card. tests/rdma/cases runs it in the guest:
// the suite Verbs with no limit on locked memory, and LittleMemory where the limit binds.
#include <sys/resource.h>

#include <utility>

#include "net/conformance/support.h"

namespace nabe::net::fabric {
namespace {

using namespace conformance;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr const char* kVerbs = "verbs;ofi_rxm";
constexpr const char* kSmallVerbs = "verbs;ofi_rxm;small";

Adjust peers(uint32_t count) {
  return [=](nabe_net_options& options) { options.peers = count; };
}

// Packets of several sizes both ways, and a write from memory that is in no window.
void use(Pair& pair) {
  for (const size_t size : {size_t{8}, size_t{5000}, kWantedPacket}) {
    const std::string packet = noise(size);
    pair.send(packet);
    pair.b->require(pair.answer([&] { return pair.b->send(pair.to_a, packet); }));
    pair.until([&] { return !pair.a->packets.empty() && !pair.b->packets.empty(); });
    EXPECT_TRUE(std::exchange(pair.a->packets, {}) == std::vector{packet});
    EXPECT_TRUE(std::exchange(pair.b->packets, {}) == std::vector{packet});
  }
  std::string source = noise(300'000), target(source.size(), 0);
  pair.write(pair.b->expose(target), 0, source.data(), source.size());
  pair.until([&] { return pair.a->events() != 0; });
  plugin().withdraw(pair.b->net, pair.b->window);
  EXPECT_TRUE(target == source);
  EXPECT_THAT(pair.a->failures, IsEmpty());
}

TEST(Verbs, ItComesFirstAndNamesItsCard) {
  ASSERT_EQ(Survey().usable.at(0), kVerbs);
  EXPECT_EQ(plugin().grade(kVerbs), NABE_NET_RDMA);
  const Node node(kVerbs);
  EXPECT_STREQ(node.info.card, "rxe0");
  EXPECT_STREQ(node.info.ip, "192.0.2.1");
}

TEST(Verbs, ItOpensForAJobOfAnySize) {
  Pair pair(kVerbs, peers(100'000));
  use(pair);
}

TEST(Verbs, APeerThatDoesNotPollOutlastsTheProbe) {
  Pair pair(kVerbs);
  pair.b_polls = false;
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(4);
  pair.until([&] {
    EXPECT_EQ(pair.a->send(pair.to_b, "busy?"), NABE_PLUGIN_AGAIN) << pair.a->error.text;
    return HasFailure() || std::chrono::steady_clock::now() > end;
  });
  pair.b_polls = true;
  use(pair);
  EXPECT_THAT(pair.b->failures, IsEmpty());
}

TEST(Verbs, AFailedWriteIsToldInTheCardsWords) {
  std::string memory(8, 0);
  Pair pair(kVerbs);
  pair.write(pair.b->expose(memory, false), 0, "12345678", 8);
  pair.until([&] { return !pair.a->failures.empty(); });
  EXPECT_THAT(pair.a->failures[0].second, HasSubstr("remote access error"));
}

TEST(Verbs, GasnetsSettingChoosesTheCardOrIsRefusedWithTheList) {
  {
    const Setting device("GASNET_OFI_DEVICE", "rxe0");
    EXPECT_STREQ(Node(kVerbs).info.card, "rxe0");
    EXPECT_STREQ(Node(Survey().usable.at(1)).info.card, "");
  }
  const Setting device("GASNET_OFI_DEVICE", "mlx5_0");
  for (const std::string& provider : Survey().usable) {
    EXPECT_THAT([&] { Node node(provider); },
                ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("mlx5_0"), HasSubstr("rxe0"))));
  }
}

// The two nodes of a test share one process, so together they get what two ranks would.
class LittleMemory : public testing::Test {
 protected:
  static constexpr rlim_t kEach = 8 * kMiB;

  static void limit(rlim_t bytes) {
    rlimit value{};
    ASSERT_EQ(getrlimit(RLIMIT_MEMLOCK, &value), 0);
    value.rlim_cur = bytes;
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &value), 0);
  }
};

TEST_F(LittleMemory, ARangeAboveTheLimitIsRefusedByName) {
  limit(kEach);
  ASSERT_EQ(Survey().usable.at(0), kSmallVerbs);
  Node node(kSmallVerbs);
  std::string memory(16 * kMiB, 0);
  EXPECT_THAT([&] { node.expose(memory); },
              ThrowsMessage<std::runtime_error>(HasSubstr("locked memory is 8192 KiB")));
}

TEST_F(LittleMemory, WindowsLeaveEnoughForTheFirstConnection) {
  limit(2 * kEach);
  Pair pair(kSmallVerbs);
  limit(kEach + 6 * kMiB);  // Each node keeps a reserve for itself alone.
  std::string memory = noise(kMiB / 4);
  const nabe_net_key key = pair.b->expose(memory);
  size_t windows = 0;
  EXPECT_THAT(
      [&] {
        for (; windows < 100; ++windows) pair.a->expose(memory);
      },
      ThrowsMessage<std::runtime_error>(HasSubstr("ulimit -l")));
  EXPECT_GT(windows, 0U);

  // Large enough to be registered, if that were allowed.
  std::string copy(memory.size(), 0);
  pair.read(key, 0, copy.data(), copy.size());
  pair.send(noise(5000));
  pair.until([&] { return pair.a->events() != 0 && pair.b->events() != 0; });
  EXPECT_TRUE(copy == memory);
}

TEST_F(LittleMemory, OpeningFailsByNameWhenTheLimitIsTooLowAndMayBeTriedAgain) {
  limit(64 << 10);
  EXPECT_THAT([] { Node node(kSmallVerbs); },
              ThrowsMessage<std::runtime_error>(HasSubstr("locked memory is 64 KiB")));
  limit(kEach);
  EXPECT_THAT([] { Node node(kSmallVerbs, peers(1000)); },
              ThrowsMessage<std::runtime_error>(HasSubstr("locked memory is 8192 KiB")));
  limit(2 * kEach);
  Pair pair(kSmallVerbs);
  use(pair);
}

TEST_F(LittleMemory, ItWorksWithoutASharedReceiveQueue) {
  limit(2 * kEach);
  const Setting shared("FI_OFI_RXM_USE_SRX", "0");
  EXPECT_THAT([] { Node node(kSmallVerbs, peers(65)); },
              ThrowsMessage<std::runtime_error>(HasSubstr("FI_UNIVERSE_SIZE")));
  limit(3 * kEach);
  Pair pair(kSmallVerbs);
  use(pair);
}

}  // namespace
}  // namespace nabe::net::fabric
