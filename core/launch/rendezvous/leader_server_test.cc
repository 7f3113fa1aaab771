#include "core/launch/rendezvous/leader_server.h"

#include <gmock/gmock.h>

namespace nabe {
namespace {

using testing::ContainsRegex;
using testing::ThrowsMessage;

class Leader : public testing::Test {
 protected:
  static constexpr Secret kSecret = {1, 2};

  std::string ask(const Contact& contact) const {
    return ask_leader(contact, {kSecret, 1, LeaderRequest::kAddresses}, timeout_).message;
  }

  Settings settings_ = read_settings();
  tcp::Timeout timeout_ = settings_.network_timeout;
  LeaderServer server_{0, {loopback_address()}, kSecret, settings_};
};

TEST_F(Leader, AnswersInFullPastSilentStrangers) {
  const std::string addresses(3 << 20, 'a');
  server_.offer_addresses(addresses);
  const HostAddress& address = server_.contact().addresses[0];
  std::array<pshm::Descriptor, 10> strangers;
  for (pshm::Descriptor& line : strangers) line = tcp::connect(address.ip, address.port, timeout_);
  EXPECT_TRUE(ask(server_.contact()) == addresses);
}

TEST_F(Leader, IsToldFromAnotherAtOneOfItsAddresses) {
  const LeaderServer other(5, {loopback_address()}, kSecret, settings_);
  Contact contact = server_.contact();
  contact.addresses.insert(contact.addresses.begin(), other.contact().addresses[0]);
  EXPECT_EQ(probe_leaders({&contact, 1}, timeout_).at(0).failed, 0b01U);
}

TEST_F(Leader, ThatCannotBeReachedIsNamedWithEachAddress) {
  Contact contact = LeaderServer(5, {loopback_address()}, kSecret, settings_).contact();
  contact.addresses.push_back(server_.contact().addresses[0]);
  EXPECT_THAT([&] { ask(contact); },
              ThrowsMessage<std::runtime_error>(
                  ContainsRegex("cannot reach rank 5 on .*tried 127.0.0.1 port [0-9]+: Connection "
                                "refused; 127.0.0.1 port [0-9]+: another process answered")));
}

TEST_F(Leader, SaysWhenItsRangeOfPortsIsUsedUp) {
  const uint16_t taken = server_.contact().addresses[0].port;
  settings_.ports = {taken, taken};
  EXPECT_THAT([&] { LeaderServer(5, {loopback_address()}, kSecret, settings_); },
              ThrowsMessage<std::runtime_error>(ContainsRegex("no port in NABE_PORTS")));
}

}  // namespace
}  // namespace nabe
