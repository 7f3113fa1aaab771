// Runs each case of a suite once for every usable provider of the plugin. The provider ends the
// case's name, so --gtest_filter='*/tcp' chooses one.
#pragma once

#include <algorithm>
#include <cctype>

#include "net/conformance/support.h"

namespace nabe::net::conformance {

class OnProvider : public testing::TestWithParam<std::string> {
 protected:
  static const std::string& provider() { return GetParam(); }
};

// A suite whose cases share the shape "two nodes", and must report no event outside poll().
class OnPair : public OnProvider {
 protected:
  void TearDown() override {
    for (const Node* node : {pair_.a.get(), pair_.b.get()}) {
      EXPECT_EQ(node ? node->events_outside_poll : 0, 0U);
    }
  }

  Pair pair_{provider()};
};

inline std::string case_suffix(const testing::TestParamInfo<std::string>& provider) {
  std::string name = provider.param;
  std::ranges::replace_if(name, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return name;
}

#define NABE_ON_EACH_PROVIDER(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(Survey().usable), case_suffix)

}  // namespace nabe::net::conformance
