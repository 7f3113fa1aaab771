// Packets, writes and reads between healthy nodes.
#include <poll.h>
#include <sys/mman.h>

#include <cstring>
#include <future>
#include <set>

#include "net/conformance/fixture.h"

namespace nabe::net::conformance {
namespace {

class Traffic : public OnPair {
 protected:
  void TearDown() override {
    OnPair::TearDown();
    for (const Node* node : {pair_.a.get(), pair_.b.get()}) {
      if (!node) continue;
      EXPECT_THAT(node->failures, testing::IsEmpty());
    }
  }

  void await_completions(size_t count) {
    pair_.until([&] { return pair_.a->cookies.size() >= count || !pair_.a->failures.empty(); });
    EXPECT_EQ(pair_.a->cookies.size(), count);
    pair_.a->cookies.clear();
  }

  void expect_arrival_of(const std::vector<std::string>& sent) {
    pair_.until([&] { return pair_.b->packets.size() >= sent.size(); });
    std::multiset<std::string> missing(sent.begin(), sent.end());
    for (const std::string& packet : pair_.b->packets) {
      ASSERT_FALSE(missing.extract(packet).empty()) << "a wrong packet of " << packet.size();
    }
  }
};
NABE_ON_EACH_PROVIDER(Traffic);

TEST_P(Traffic, PacketsOfEverySizeArriveOnceAndWhole) {
  const size_t most = pair_.a->info.packet_size;
  std::vector<std::string> sent;
  // More than there are buffers, on either side.
  for (int round = 0; round < 40; ++round) {
    for (const size_t size : {1, 8, 128, 129, 1000, 8200, 16'385, 66'560}) {
      std::string packet = sent.emplace_back(noise(std::min(size, most)));
      pair_.send(packet);
      std::ranges::fill(packet, 0);
    }
  }
  expect_arrival_of(sent);
}

TEST_P(Traffic, APacketOverTheLimitIsRefused) {
  const size_t most = pair_.a->info.packet_size;
  EXPECT_EQ(pair_.a->send(pair_.to_b, noise(most + 1)), NABE_PLUGIN_FAILED);
  EXPECT_THAT(pair_.a->error.text, testing::HasSubstr(std::to_string(most)));
  pair_.connect();
}

TEST_P(Traffic, SendingToANodeThatDoesNotPollNeitherBlocksNorPilesUp) {
  pair_.connect();
  std::vector<std::string> sent;
  const std::string body = noise(pair_.a->info.packet_size);
  for (int refusals = 0; refusals < 1000;) {
    ASSERT_LT(sent.size() * body.size(), 128 * kMiB);
    const std::string packet = (std::to_string(sent.size()) + body).substr(0, body.size());
    const nabe_plugin_status status = pair_.a->send(pair_.to_b, packet);
    ASSERT_NE(status, NABE_PLUGIN_FAILED) << pair_.a->error.text;
    if (status == NABE_PLUGIN_OK) sent.push_back(packet);
    refusals = status == NABE_PLUGIN_OK ? 0 : refusals + 1;
    pair_.a->poll();
  }
  expect_arrival_of(sent);
}

TEST_P(Traffic, BothSidesMayConnectAtOnce) {
  bool from_a = false, from_b = false;
  pair_.until([&] {
    from_a = from_a || pair_.a->send(pair_.to_b, "a") == NABE_PLUGIN_OK;
    from_b = from_b || pair_.b->send(pair_.to_a, "b") == NABE_PLUGIN_OK;
    return !pair_.a->packets.empty() && !pair_.b->packets.empty();
  });
  EXPECT_THAT(pair_.a->packets, testing::ElementsAre("b"));
  EXPECT_THAT(pair_.b->packets, testing::ElementsAre("a"));
}

TEST_P(Traffic, ANodeServesOneThatItHasNotAdded) {
  Node third(provider());
  std::string memory = noise(100'000), copy(memory.size(), 0);
  const nabe_net_key key = third.expose(memory);
  Node& a = *pair_.a;
  const uint64_t to_third = a.add(third);
  bool sent = false, asked = false;
  pair_.until([&] {
    third.poll();
    sent = sent || a.send(to_third, "third") == NABE_PLUGIN_OK;
    asked = asked || plugin().read(a.net, to_third, key, 0, copy.data(), copy.size(), nullptr,
                                   &a.error) == NABE_PLUGIN_OK;
    return !third.packets.empty() && !a.cookies.empty();
  });
  EXPECT_THAT(third.packets, testing::ElementsAre("third"));
  EXPECT_THAT(pair_.b->packets, testing::IsEmpty());
  EXPECT_TRUE(copy == memory);
  pair_.a.reset();  // before the peer that it would miss
}

TEST_P(Traffic, AWriteIsVisibleWhenItCompletesAndAReadReturnsIt) {
  std::string target(3 * kMiB, 0), expected = target;
  const nabe_net_key key = pair_.b->expose(target);
  for (const size_t size : {1, 8, 1000, 1001, 8200, 65'536, 200'000, 3'000'001}) {
    const std::string source = noise(size);
    pair_.write(key, 3, source.data(), size);
    // The target does not poll between the completion and the comparison.
    repeat_until([&] {
      pair_.b->poll();
      return pair_.a->poll() != 0 || !pair_.a->cookies.empty();
    });
    EXPECT_TRUE(target == expected.replace(3, size, source)) << size;
    await_completions(1);

    std::string back(size + 2, '-');
    pair_.read(key, 3, &back[1], size);
    await_completions(1);
    EXPECT_TRUE(back == "-" + source + "-") << size;
  }
}

TEST_P(Traffic, AWriteDoesNotCompleteWhileItsTargetCannotSeeIt) {
  std::string target(16, '-');
  const nabe_net_key key = pair_.b->expose(target);
  pair_.write(key, 0, "12345678", 8);
  await_completions(1);
  pair_.write(key, 8, "abcdefgh", 8);
  pair_.b_polls = false;
  pair_.poll_for(std::chrono::milliseconds(20));
  pair_.b_polls = pair_.a->cookies.empty();
  await_completions(1);
  EXPECT_EQ(target, "12345678abcdefgh");
}

TEST_P(Traffic, LocalMemoryMayBeReadOnlyOrAWindow) {
  std::string target(kMiB, 0), own(kMiB, 0);
  const nabe_net_key key = pair_.b->expose(target);
  pair_.a->expose(own);
  const std::string data = noise(kMiB);
  void* sealed = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(sealed, data.data(), kMiB);
  ASSERT_EQ(mprotect(sealed, kMiB, PROT_READ), 0);
  pair_.write(key, 0, sealed, kMiB);
  await_completions(1);
  munmap(sealed, kMiB);
  pair_.read(key, 0, own.data(), kMiB);
  await_completions(1);
  EXPECT_TRUE(own == data);
}

// A registration that is cached by address would go on using the old pages.
TEST_P(Traffic, LocalMemoryMayBeMappedAnewAtTheSameAddress) {
  std::string target(kMiB, 0);
  const nabe_net_key key = pair_.b->expose(target);
  void* place = nullptr;
  for (int round = 0; round < 3; ++round) {
    place = mmap(place, kMiB, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0);
    const std::string data = noise(kMiB);
    data.copy(static_cast<char*>(place), kMiB);
    pair_.write(key, 0, place, kMiB);
    await_completions(1);
    EXPECT_TRUE(target == data) << round;
  }
  munmap(place, kMiB);
}

TEST_P(Traffic, ShortLivedWindowsMayOverlapAndFollowOneAnother) {
  std::string memory = noise(100'000), copy(memory.size(), 0);
  const nabe_net_key lasting = pair_.b->expose(memory);
  for (int round = 0; round < 300; ++round) {
    memory[round] = static_cast<char>(round);
    const nabe_net_key key = pair_.b->expose(memory, false);
    pair_.read(key, 0, copy.data(), copy.size());
    await_completions(1);
    ASSERT_TRUE(copy == memory) << round;
    plugin().withdraw(pair_.b->net, pair_.b->window);
  }
  pair_.write(lasting, 0, "still", 5);
  await_completions(1);
  EXPECT_EQ(memory.substr(0, 5), "still");
}

TEST_P(Traffic, OutstandingWritesAreBoundedAndEachCompletesOnce) {
  std::string source = noise(3000), target(source.size(), 0);
  const nabe_net_key key = pair_.b->expose(target);
  pair_.connect();
  std::vector<void*> cookies;
  cookies.reserve(source.size());
  Node& a = *pair_.a;
  for (size_t tries = 0; tries < source.size(); ++tries) {
    char* byte = &source[cookies.size()];
    if (plugin().write(a.net, pair_.to_b, key, cookies.size(), byte, 1, byte, &a.error) ==
        NABE_PLUGIN_OK) {
      cookies.push_back(byte);
    }
  }
  EXPECT_LE(cookies.size(), 1024U);
  for (size_t at = cookies.size(); at < source.size(); ++at) {
    pair_.write(key, at, &source[at], 1, cookies.emplace_back(&source[at]));
  }
  pair_.until([&] { return a.cookies.size() >= cookies.size(); });
  std::ranges::sort(a.cookies);
  EXPECT_TRUE(a.cookies == cookies);
  EXPECT_TRUE(target == source);
}

TEST_P(Traffic, EachCallMayComeFromAnotherThread) {
  const auto elsewhere = [](const std::function<void()>& call) {
    std::async(std::launch::async, call).get();
  };
  std::string target(8, '-');
  nabe_net_key key{};
  elsewhere([&] { key = pair_.b->expose(target); });
  elsewhere([&] { pair_.connect(); });
  elsewhere([&] { pair_.write(key, 0, "12345678", 8); });
  elsewhere([&] { await_completions(1); });
  elsewhere([&] { pair_.a.reset(); });
  EXPECT_EQ(target, "12345678");
}

TEST_P(Traffic, PacketsThatWereAcceptedOutliveTheirSendersClose) {
  pair_.connect();
  std::vector<std::string> sent;
  for (const size_t size : {8, 1000, 66'560}) {
    pair_.send(sent.emplace_back(noise(std::min(size, pair_.a->info.packet_size))));
  }
  const auto closing = std::async(std::launch::async, [a = pair_.a.release()] { delete a; });
  expect_arrival_of(sent);
  closing.wait();
  pair_.b->failures.clear();  // It may have noticed the close.
}

bool readable(const Node& node) {
  pollfd descriptor{node.info.wait_fd, POLLIN, 0};
  return ::poll(&descriptor, 1, 0) == 1;
}

// Polls each node only while it may not sleep or its descriptor is readable, as Nabe does, until
// `done` is true and both rest.
void sleep_when_allowed(Pair& pair, const std::function<bool()>& done) {
  std::array<Node*, 2> nodes = {pair.a.get(), pair.b.get()};
  std::array<bool, 2> asleep = {};
  repeat_until([&] {
    bool resting = true;
    for (const int index : {0, 1}) {
      if (asleep[index] && !readable(*nodes[index])) continue;
      resting = false;
      nodes[index]->poll();
      asleep[index] = plugin().may_sleep(nodes[index]->net);
    }
    return done() && resting;
  });
}

TEST_P(Traffic, NodesThatPollOnlyWhenToldToMissNothingAndThenRest) {
  if (pair_.a->info.wait_fd < 0) {
    EXPECT_FALSE(plugin().may_sleep(pair_.a->net));
    return;
  }
  std::string source = noise(8 * kMiB), target(source.size(), 0), back = target;
  const nabe_net_key key = pair_.b->expose(target);
  pair_.connect();
  // More than one poll takes.
  for (int packet = 0; packet < 100; ++packet) pair_.send("wake");
  pair_.write(key, 0, source.data(), source.size());
  sleep_when_allowed(
      pair_, [&] { return pair_.a->cookies.size() == 1 && pair_.b->packets.size() == 100; });
  EXPECT_TRUE(target == source);
  pair_.read(key, 0, back.data(), back.size());
  sleep_when_allowed(pair_, [&] { return pair_.a->cookies.size() == 2; });
  EXPECT_TRUE(back == source);
}

TEST_P(Traffic, AFirstPacketWakesANodeThatSleeps) {
  Node& b = *pair_.b;
  if (b.info.wait_fd < 0) GTEST_SKIP() << "there is no descriptor to sleep on";
  sleep_when_allowed(pair_, [] { return true; });
  bool asleep = true, sent = false;
  pair_.b_polls = false;
  pair_.until([&] {
    sent = sent || pair_.a->send(pair_.to_b, "wake") == NABE_PLUGIN_OK;
    if (!asleep || readable(b)) {
      b.poll();
      asleep = plugin().may_sleep(b.net);
    }
    return !b.packets.empty();
  });
  EXPECT_THAT(b.packets, testing::ElementsAre("wake"));
}

}  // namespace
}  // namespace nabe::net::conformance
