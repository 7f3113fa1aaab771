// Packets, writes and reads, over each provider and each forced path.
#include <poll.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "net/fabric/test_support.h"

namespace nabe::net::fabric {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

class Traffic : public testing::TestWithParam<const char*> {
 protected:
  static bool forced(const char* word) { return std::strstr(GetParam(), word) != nullptr; }

  static void on_each_provider(const std::function<void(Pair&)>& test) {
    const Setting force("NABE_FABRIC_FORCE", GetParam());
    const Survey survey;
    ASSERT_FALSE(survey.usable.empty()) << survey.error.text;
    for (const std::string& provider : survey.usable) {
      if (provider == "net;ofi_rxm") continue;  // Both layers are covered, and rxm opens slowly.
      SCOPED_TRACE(provider);
      Pair pair(provider);
      test(pair);
      EXPECT_THAT(pair.a->failures, testing::IsEmpty());
      EXPECT_THAT(pair.b->failures, testing::IsEmpty());
    }
  }
};

TEST_P(Traffic, PacketsOfEverySizeArriveOnceAndWhole) {
  on_each_provider([](Pair& pair) {
    const size_t most = pair.a->info.packet_size;
    EXPECT_EQ(most, forced("max_msg") ? 1000 : kWantedPacket);
    std::vector<std::string> sent;
    // More than there are buffers, on either side.
    for (int round = 0; round < 40; ++round) {
      for (const size_t size : {1, 8, 128, 129, 1000, 16'385, 66'560}) {
        std::string packet = sent.emplace_back(noise(std::min(size, most)));
        pair.send(packet);
        std::ranges::fill(packet, 0);
      }
    }
    pair.until([&] { return pair.b->packets.size() >= sent.size(); });
    std::multiset<std::string> missing(sent.begin(), sent.end());
    for (const std::string& packet : pair.b->packets) {
      ASSERT_FALSE(missing.extract(packet).empty()) << "a wrong packet of " << packet.size();
    }

    EXPECT_EQ(pair.a->send(pair.to_b, noise(most + 1)), NABE_PLUGIN_FAILED);
    EXPECT_THAT(pair.a->error.text, testing::HasSubstr(std::to_string(most)));
  });
}

TEST_P(Traffic, BothSidesMayConnectAtOnce) {
  on_each_provider([](Pair& pair) {
    bool from_a = false, from_b = false;
    pair.until([&] {
      from_a = from_a || pair.a->send(pair.to_b, "a") == NABE_PLUGIN_OK;
      from_b = from_b || pair.b->send(pair.to_a, "b") == NABE_PLUGIN_OK;
      return !pair.a->packets.empty() && !pair.b->packets.empty();
    });
    EXPECT_THAT(pair.a->packets, testing::ElementsAre("b"));
    EXPECT_THAT(pair.b->packets, testing::ElementsAre("a"));
  });
}

TEST_P(Traffic, AWriteIsVisibleWhenItCompletesAndAReadReturnsIt) {
  on_each_provider([](Pair& pair) {
    std::string target(3 * kMiB, 0), expected = target;
    const nabe_net_key key = pair.b->expose(target);
    EXPECT_EQ(key.origin, forced("virt_addr") ? reinterpret_cast<uintptr_t>(target.data()) : 0);
    for (const size_t size : {1, 8, 1000, 1001, 200'000, 3'000'001}) {
      const std::string source = noise(size);
      pair.write(key, 3, source.data(), size);
      pair.until([&] { return pair.a->cookies.size() == 1; });
      EXPECT_TRUE(target == expected.replace(3, size, source)) << size;

      std::string back(size + 2, '-');
      pair.read(key, 3, &back[1], size);
      pair.until([&] { return pair.a->cookies.size() == 2; });
      EXPECT_TRUE(back == "-" + source + "-") << size;
      pair.a->cookies.clear();
    }
  });
}

TEST_P(Traffic, LocalMemoryMayBeReadOnlyOrAWindow) {
  on_each_provider([](Pair& pair) {
    std::string target(kMiB, 0), own(kMiB, 0);
    const nabe_net_key key = pair.b->expose(target);
    pair.a->expose(own);
    const std::string data = noise(kMiB);
    void* sealed = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(sealed, data.data(), kMiB);
    ASSERT_EQ(mprotect(sealed, kMiB, PROT_READ), 0);
    pair.write(key, 0, sealed, kMiB);
    pair.until([&] { return pair.a->cookies.size() == 1; });
    munmap(sealed, kMiB);
    pair.read(key, 0, own.data(), kMiB);
    pair.until([&] { return pair.a->cookies.size() == 2; });
    EXPECT_TRUE(own == data);
  });
}

TEST_P(Traffic, OutstandingWritesAreBoundedAndEachCompletesOnce) {
  on_each_provider([](Pair& pair) {
    std::string source = noise(3000), target(source.size(), 0);
    const nabe_net_key key = pair.b->expose(target);
    pair.connect();
    std::vector<void*> cookies;
    cookies.reserve(source.size());
    Node& a = *pair.a;
    for (size_t tries = 0; tries < source.size(); ++tries) {
      char* byte = &source[cookies.size()];
      if (plugin().write(a.net, pair.to_b, key, cookies.size(), byte, 1, byte, &a.error) ==
          NABE_PLUGIN_OK) {
        cookies.push_back(byte);
      }
    }
    EXPECT_LE(cookies.size(), 1024U);
    for (size_t at = cookies.size(); at < source.size(); ++at) {
      pair.write(key, at, &source[at], 1, cookies.emplace_back(&source[at]));
    }
    pair.until([&] { return a.cookies.size() >= cookies.size(); });
    std::ranges::sort(a.cookies);
    EXPECT_TRUE(a.cookies == cookies);
    EXPECT_TRUE(target == source);
  });
}

bool readable(const Node& node) {
  pollfd descriptor{node.info.wait_fd, POLLIN, 0};
  return ::poll(&descriptor, 1, 0) == 1;
}

TEST_P(Traffic, NodesThatPollOnlyWhenToldToMissNothingAndThenRest) {
  on_each_provider([](Pair& pair) {
    if (forced("no_wait_fd")) {
      EXPECT_EQ(pair.a->info.wait_fd, -1);
      EXPECT_FALSE(plugin().may_sleep(pair.a->net));
      return;
    }
    std::string source = noise(8 * kMiB), target(source.size(), 0);
    const nabe_net_key key = pair.b->expose(target);
    pair.connect();
    // More than one poll takes.
    for (int packet = 0; packet < 100; ++packet) {
      while (pair.a->send(pair.to_b, "wake") == NABE_PLUGIN_AGAIN) plugin().poll(pair.a->net);
    }
    pair.write(key, 0, source.data(), source.size());

    Node* nodes[] = {pair.a.get(), pair.b.get()};
    bool asleep[] = {false, false};
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (pair.a->cookies.empty() || pair.b->packets.size() < 100 || !asleep[0] || !asleep[1] ||
           readable(*pair.a) || readable(*pair.b)) {
      ASSERT_TRUE(std::chrono::steady_clock::now() < deadline)
          << pair.b->packets.size() << " packets; asleep " << asleep[0] << asleep[1];
      for (const int index : {0, 1}) {
        if (asleep[index] && !readable(*nodes[index])) continue;
        plugin().poll(nodes[index]->net);
        asleep[index] = plugin().may_sleep(nodes[index]->net);
      }
    }
    EXPECT_TRUE(target == source);
  });
}

INSTANTIATE_TEST_SUITE_P(Forced, Traffic,
                         testing::Values("", "mr_local", "mr_endpoint", "virt_addr", "max_msg=1000",
                                         "eagain", "no_wait_fd",
                                         "mr_local,mr_endpoint,virt_addr,max_msg=1000,eagain"));

}  // namespace
}  // namespace nabe::net::fabric
