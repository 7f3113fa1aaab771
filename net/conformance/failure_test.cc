// What is reported, and what goes on working, when a peer, a key or a range is bad.
#include <sys/mman.h>

#include "net/conformance/fixture.h"

namespace nabe::net::conformance {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Failure : public OnPair {
 protected:
  // A loss may be told by the call or by an event. Returns the sentence.
  std::string first_failure(const std::function<nabe_plugin_status()>& call) {
    Node& a = *pair_.a;
    pair_.until([&] { return !a.failures.empty() || call() == NABE_PLUGIN_FAILED; });
    if (a.failures.empty()) return a.error.text;
    EXPECT_THAT(a.failures[0].first, testing::AnyOf(pair_.to_b, NABE_NET_NO_PEER));
    return a.failures[0].second;
  }

  void expect_loss_is_told() {
    const std::string address = pair_.b->info.address_text;
    pair_.b.reset();
    // Writing to the dead socket more than once would raise SIGPIPE.
    for (int packet = 0; packet < 3; ++packet) pair_.a->send(pair_.to_b, "anyone?");
    EXPECT_THAT(first_failure([&] { return pair_.a->send(pair_.to_b, "anyone?"); }),
                HasSubstr(address));
  }

  void expect_write_is_refused(nabe_net_key key, size_t offset) {
    Node& a = *pair_.a;
    const nabe_plugin_status status = pair_.answer([&] {
      return plugin().write(a.net, pair_.to_b, key, offset, "12345678", 8, nullptr, &a.error);
    });
    pair_.until([&] { return status == NABE_PLUGIN_FAILED || a.events() != 0; });
    EXPECT_EQ(memory_, std::string(64, '-'));
    EXPECT_THAT(a.cookies, IsEmpty());
  }

  std::string memory_ = std::string(64, '-');
};
NABE_ON_EACH_PROVIDER(Failure);

TEST_P(Failure, APeerThatWentBeforeItsFirstUseIsNamed) { expect_loss_is_told(); }

TEST_P(Failure, APeerThatWentAfterItsFirstUseIsNamed) {
  pair_.connect();
  expect_loss_is_told();
}

TEST_P(Failure, ALostPeerDoesNotHarmTheOthers) {
  pair_.connect();
  expect_loss_is_told();
  pair_.b = std::make_unique<Node>(provider());
  pair_.to_b = pair_.a->add(*pair_.b);
  pair_.connect();
  EXPECT_THAT(pair_.b->failures, IsEmpty());
}

TEST_P(Failure, AWriteInFlightToAPeerThatGoesFailsOnce) {
  std::string memory(64 * kMiB, 0);  // more than sockets buffer
  const nabe_net_key key = pair_.b->expose(memory);
  const std::string address = pair_.b->info.address_text;
  pair_.connect();
  pair_.write(key, 0, memory.data(), memory.size());
  pair_.a->poll();
  pair_.b.reset();
  pair_.until([&] { return pair_.a->events() != 0; });
  pair_.poll_for(std::chrono::milliseconds(20));
  EXPECT_EQ(pair_.a->events(), 1U);
  // A card needs no poll at the target, so it may have finished first.
  if (pair_.a->info.card[0] != '\0' && !pair_.a->cookies.empty()) return;
  EXPECT_THAT(pair_.a->failures,
              testing::ElementsAre(testing::Pair(pair_.to_b, HasSubstr(address))));
}

TEST_P(Failure, APeerThatIsOnlyBusyIsWaitedFor) {
  pair_.b_polls = false;
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(350);
  pair_.until([&] {
    return pair_.a->send(pair_.to_b, "busy?") == NABE_PLUGIN_FAILED ||
           std::chrono::steady_clock::now() > end;
  });
  EXPECT_STREQ(pair_.a->error.text, "");
  pair_.b_polls = true;
  pair_.connect();
  EXPECT_THAT(pair_.a->failures, IsEmpty());
  EXPECT_THAT(pair_.b->failures, IsEmpty());
}

TEST_P(Failure, AWriteToAReadOnlyWindowChangesNothing) {
  expect_write_is_refused(pair_.b->expose(memory_, false), 0);
}

TEST_P(Failure, AWritePastAWindowsEndChangesNothing) {
  expect_write_is_refused(pair_.b->expose(memory_), 60);
}

TEST_P(Failure, AWriteToAWithdrawnWindowChangesNothing) {
  const nabe_net_key key = pair_.b->expose(memory_);
  pair_.write(key, 0, "--------", 8);  // so that the writer may have cached something
  pair_.until([&] { return !pair_.a->cookies.empty(); });
  pair_.a->cookies.clear();
  plugin().withdraw(pair_.b->net, pair_.b->window);
  expect_write_is_refused(key, 0);
}

// No card can pin these pages. A software provider does not look at them.
TEST_P(Failure, ARangeThatCannotBeExposedLeavesTheNetworkUsable) {
  void* range = mmap(nullptr, kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Node& b = *pair_.b;
  nabe_net_key key{};
  const nabe_plugin_status status =
      plugin().expose(b.net, range, kMiB, true, &b.window, &key, &b.error);
  if (status == NABE_PLUGIN_OK) {
    plugin().withdraw(b.net, b.window);
  } else {
    EXPECT_EQ(status, NABE_PLUGIN_FAILED);
    EXPECT_STRNE(b.error.text, "");
  }
  munmap(range, kMiB);

  pair_.connect();
  pair_.write(b.expose(memory_), 0, "12345678", 8);
  pair_.until([&] { return pair_.a->events() != 0; });
  EXPECT_EQ(memory_.substr(0, 9), "12345678-");
  EXPECT_THAT(b.failures, IsEmpty());
}

}  // namespace
}  // namespace nabe::net::conformance
