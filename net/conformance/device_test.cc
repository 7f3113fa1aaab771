// The table for device memory, where there is no such memory. A plugin need not have the table, but
// Nabe's own do.
#include "net/conformance/fixture.h"

namespace nabe::net::conformance {
namespace {

using testing::IsEmpty;
using testing::Not;

class Devices : public OnProvider {
 protected:
  void SetUp() override {
    if (device_plugin()) return;
    const char* name = std::getenv("NABE_PLUGIN");
    ASSERT_THAT(name ? name : "fabric",
                Not(testing::AnyOf(testing::StrEq("fabric"), testing::StrEq("ucx"))));
    GTEST_SKIP() << "the plugin has no table for device memory";
  }
};

TEST_P(Devices, TheTableHasThisVersionAndRefusesAnUnknownDriver) {
  EXPECT_EQ(device_plugin()->version, NABE_PLUGIN_VERSION);
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): it names no API on purpose
  EXPECT_THAT(Node(provider()).refusal_of_device_memory(nabe_device_api{}), Not(IsEmpty()));
}

TEST_P(Devices, ARefusalHasAReasonAndLeavesTheNetworkUsable) {
  for (const bool asked : {false, true}) {
    const DevicesWanted wanted(asked);
    Pair pair(provider());
    for (Node* node : {pair.a.get(), pair.b.get()}) {
      EXPECT_THAT(node->refusal_of_device_memory(), Not(IsEmpty()));
    }
    pair.connect();
    std::string source = noise(5000), target(source.size(), 0), back = target;
    const nabe_net_key key = pair.b->expose(target);
    pair.write(key, 0, source.data(), source.size());
    pair.until([&] { return pair.a->events() == 1; });
    pair.read(key, 0, back.data(), back.size());
    pair.until([&] { return pair.a->events() == 2; });
    EXPECT_TRUE(back == source);
  }
}

NABE_ON_EACH_PROVIDER(Devices);

}  // namespace
}  // namespace nabe::net::conformance
