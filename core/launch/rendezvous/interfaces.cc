#include "core/launch/rendezvous/interfaces.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <span>
#include <system_error>

#include "core/base/machine.h"
#include "pshm/region.h"

namespace nabe {
namespace {

// Calls visit(entry, address) for each IP address of each interface.
template <class Visit>
void for_each_address(Visit visit) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0)
    throw std::system_error(errno, std::generic_category(), "getifaddrs");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    if (!entry->ifa_addr) continue;
    if (const std::optional<IpAddress> ip = IpAddress::of(*entry->ifa_addr)) visit(*entry, *ip);
  }
}

bool lies_in(const IpAddress& ip, const char* subnet) {
  return Subnet::parse(subnet).value_or(Subnet()).holds(ip);
}

// Through a socket, because /sys may show another network namespace's interfaces.
HostAddress describe(const ifaddrs& entry, const IpAddress& ip) {
  HostAddress address = {ip};
  const IpAddress mask = IpAddress::of(*entry.ifa_netmask).value_or(IpAddress());
  for (const uint8_t byte : std::span(mask.bytes).last(ip.is_v4() ? 4 : 16))
    address.prefix += std::popcount(byte);
  address.last_resort = (entry.ifa_flags & IFF_POINTOPOINT) || lies_in(ip, "169.254.0.0/16");

  const pshm::Descriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request = {};
  std::string_view(entry.ifa_name).copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(any.get(), SIOCGIFMTU, &request) == 0) address.mtu = std::min(request.ifr_mtu, 65535);
  ethtool_cmd link = {};
  link.cmd = ETHTOOL_GSET;
  request.ifr_data = reinterpret_cast<char*>(&link);
  if (ioctl(any.get(), SIOCETHTOOL, &request) == 0 && ethtool_cmd_speed(&link) < INT32_MAX)
    address.megabits = ethtool_cmd_speed(&link);
  return address;
}

}  // namespace

std::vector<HostAddress> list_addresses(const InterfaceFilter& filter) {
  std::vector<HostAddress> addresses;
  std::string passed_over;
  for_each_address([&](const ifaddrs& entry, const IpAddress& ip) {
    if (lies_in(ip, "127.0.0.0/8") || lies_in(ip, "::1") || lies_in(ip, "fe80::/10")) return;
    const bool allowed = filter.allows(entry.ifa_name, ip);
    if (allowed && (entry.ifa_flags & IFF_RUNNING)) return addresses.push_back(describe(entry, ip));
    passed_over += std::string("; ") + entry.ifa_name + " (" + ip.text() + ") is " +
                   (allowed ? "down" : "not allowed");
  });
  if (addresses.empty()) {
    const std::string rule = filter.text().empty() ? ""
                                                   : " that NABE_INTERFACES or FI_TCP_IFACE (\"" +
                                                         filter.text() + "\") allows";
    throw std::runtime_error(host_name() + " has no running interface with an address" + rule +
                             passed_over);
  }
  std::ranges::sort(addresses, [](const HostAddress& a, const HostAddress& b) {
    return a.merit() != b.merit() ? a.merit() > b.merit() : a.ip < b.ip;
  });
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  return addresses;
}

HostAddress loopback_address() { return {IpAddress::parse("127.0.0.1").value_or(IpAddress())}; }

std::string interface_with(const IpAddress& address) {
  std::string name;
  for_each_address([&](const ifaddrs& entry, const IpAddress& ip) {
    if (ip == address) name = entry.ifa_name;
  });
  return name;
}

}  // namespace nabe
