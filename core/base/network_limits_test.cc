#include "core/base/network_limits.h"

#include <gtest/gtest.h>

namespace nabe {
namespace {

// The first messages of the interfaces that the filter allows.
std::string allowed(const std::string& text) {
  const std::optional<InterfaceFilter> filter = InterfaceFilter::parse(text);
  if (!filter) return "refused";
  std::string messages;
  for (const auto& [name, ip] : {std::pair{"docker0", "172.17.0.1"},
                                 {"eth0", "10.1.2.3"},
                                 {"ib0", "10.128.0.1"},
                                 {"tun0", "fd00:1::5"}}) {
    if (filter->allows(name, IpAddress::parse(ip).value_or(IpAddress()))) messages += name[0];
  }
  return messages;
}

TEST(InterfaceFilter, TakesNamesAndSubnetsToIncludeAndExclude) {
  EXPECT_EQ(allowed(""), "deit");
  EXPECT_EQ(allowed("*"), "deit");
  EXPECT_EQ(allowed("eth0, ib*\r\n"), "ei");
  EXPECT_EQ(allowed("10.0.0.0/9"), "e");
  EXPECT_EQ(allowed("10.1.2.3 fd00:1::/32"), "et");
  EXPECT_EQ(allowed("0.0.0.0/0"), "dei");
  EXPECT_EQ(allowed("^docker0,tun*"), "ei");
  EXPECT_EQ(allowed("^ docker0, ^tun0,"), "ei");
  EXPECT_EQ(allowed("10.200.0.7/8,^ib0"), "e");
}

TEST(InterfaceFilter, RefusesWhatLooksLikeASubnetAndIsNone) {
  for (const char* text : {"10.0.0.0/33", "10.0/16", "10.1.*", "eth0/8", "300.1.1.1"})
    EXPECT_EQ(allowed(text), "refused") << text;
}

TEST(PortRange, IsOnePortOrTwoInOrder) {
  const auto read = [](const char* text) {
    const PortRange range = PortRange::parse(text).value_or(PortRange());
    return std::pair<int, int>(range.first, range.last);
  };
  EXPECT_EQ(read("50000 - 50100"), std::pair(50000, 50100));
  EXPECT_EQ(read("2000:2001"), std::pair(2000, 2001));
  EXPECT_EQ(read("65535"), std::pair(65535, 65535));
  for (const char* text : {"0-5", "9-8", "1-65536", "5-", "-5", "ssh"})
    EXPECT_EQ(read(text), std::pair(0, 0)) << text;
}

}  // namespace
}  // namespace nabe
