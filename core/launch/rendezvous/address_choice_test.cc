#include "core/launch/rendezvous/address_choice.h"

#include <gmock/gmock.h>

#include <set>

namespace nabe {
namespace {

using testing::ElementsAre;

HostAddress at(const std::string& ip, uint32_t megabits, bool tunnel = false) {
  const IpAddress address = IpAddress::parse(ip).value_or(IpAddress());
  return {address, megabits, 1500, 0, address.is_v4() ? uint16_t{24} : uint16_t{64}, tunnel};
}

std::vector<std::string> chosen(const std::vector<std::vector<HostAddress>>& addresses,
                                const std::vector<AddressSet>& failed, AddressSet slow = 0) {
  std::vector<Probed> probed(failed.size());
  for (size_t i = 0; i < failed.size(); ++i) probed[i] = {failed[i], slow};
  std::vector<Contact> hosts(addresses.size());
  for (Rank i = 0; i < hosts.size(); ++i) hosts[i] = {i, 0, "host", addresses[i]};
  std::vector<std::string> texts;
  for (const IpAddress& ip : choose_addresses(hosts, probed)) texts.push_back(ip.text());
  return texts;
}

TEST(AddressChoice, TakesTheFastestThatIsReachedWhateverItsPlace) {
  EXPECT_THAT(chosen({{at("10.0.0.1", 1000), at("10.1.0.1", 100000), at("172.17.0.1", 400000)},
                      {at("172.17.0.1", 400000), at("10.1.0.2", 100000), at("10.0.0.2", 1000)}},
                     {0b100, 0b001}),
              ElementsAre("10.1.0.1", "10.1.0.2"));
}

TEST(AddressChoice, TakesATunnelOnlyWhereNothingElseIsReached) {
  const std::vector<std::vector<HostAddress>> hosts = {
      {at("10.8.0.1", 10000, true), at("10.0.0.1", 100)},
      {at("10.8.0.2", 10000, true), at("10.0.0.2", 100)}};
  EXPECT_THAT(chosen(hosts, {0, 0}), ElementsAre("10.0.0.1", "10.0.0.2"));
  EXPECT_THAT(chosen(hosts, {0b10, 0b10}), ElementsAre("10.8.0.1", "10.8.0.2"));
}

TEST(AddressChoice, AmongEqualsTakesOneThatAnsweredPromptly) {
  EXPECT_THAT(chosen({{at("10.0.0.1", 1000), at("10.1.0.1", 1000)},
                      {at("10.0.0.2", 1000), at("10.1.0.2", 1000)}},
                     {0, 0}, 0b01),
              ElementsAre("10.1.0.1", "10.1.0.2"));
}

// The third host has probed only the first.
TEST(AddressChoice, AvoidsEverywhereASubnetThatOneHostLacks) {
  EXPECT_THAT(chosen({{at("10.1.0.1", 100000), at("10.0.0.1", 1000)},
                      {at("10.1.0.2", 100000), at("10.0.0.2", 1000)},
                      {at("10.0.0.3", 1000)}},
                     {0b01, 0, 0}),
              ElementsAre("10.0.0.1", "10.0.0.2", "10.0.0.3"));
}

TEST(AddressChoice, KeepsToOneFamily) {
  EXPECT_THAT(chosen({{at("10.0.0.1", 1000), at("fd00::1", 1000)}, {at("fd00::2", 1000)}}, {0, 0}),
              ElementsAre("fd00::1", "fd00::2"));
  EXPECT_THAT(chosen({{at("fd00::1", 1000), at("10.0.0.1", 1000)},
                      {at("fd00::2", 1000), at("10.0.0.2", 1000)}},
                     {0, 0}),
              ElementsAre("10.0.0.1", "10.0.0.2"));
}

TEST(AddressChoice, NamesTheAddressesOfAHostWithNoneForAll) {
  EXPECT_THAT(
      [] { chosen({{at("10.0.0.1", 1)}, {at("10.0.0.2", 1), at("10.1.0.2", 1)}}, {0, 0b11}); },
      testing::ThrowsMessage<std::runtime_error>(
          testing::ContainsRegex("rank 1 on host .*10.0.0.2 is out of .*10.1.0.2 is out of")));
}

TEST(AddressChoice, EveryHostIsProbedAsOftenAsItProbes) {
  for (const uint32_t hosts : {1, 2, 9, 10, 1000}) {
    std::multiset<uint32_t> probed;
    for (uint32_t host = 0; host < hosts; ++host) {
      const std::vector<uint32_t> others = hosts_to_probe(host, hosts);
      const std::set<uint32_t> distinct(others.begin(), others.end());
      EXPECT_TRUE(distinct.size() == others.size() && !distinct.contains(host));
      probed.insert(others.begin(), others.end());
    }
    for (uint32_t host = 0; host < hosts; ++host)
      EXPECT_EQ(probed.count(host), std::min(hosts - 1, 8U));
  }
}

}  // namespace
}  // namespace nabe
