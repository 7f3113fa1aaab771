// The addresses at which other hosts might reach this one, in order of merit. That order depends on
// what the interfaces are, and never on how the kernel lists them.
#pragma once

#include <tuple>
#include <vector>

#include "core/base/network_limits.h"

namespace nabe {

// An address, and what is known of its interface. It travels as it is.
struct HostAddress {
  // Greater is better.
  auto merit() const { return std::tuple(!last_resort, megabits, ip.is_v4(), mtu); }
  Subnet subnet() const { return Subnet::around(ip, prefix); }

  IpAddress ip;
  uint32_t megabits = 0;  // zero where the driver does not say
  uint16_t mtu = 0;
  uint16_t port = 0;  // once it is listened on
  uint16_t prefix = 0;
  uint16_t last_resort = 0;  // a tunnel, or an address that the host gave itself
};

inline constexpr size_t kMostAddresses = 32;

// The best that the filter allows, best first. Throws if there is none, naming those passed over.
std::vector<HostAddress> list_addresses(const InterfaceFilter& filter);
HostAddress loopback_address();
// Empty if no interface has the address.
std::string interface_with(const IpAddress& address);

}  // namespace nabe
