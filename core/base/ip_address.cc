#include "core/base/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "core/base/quantity.h"

namespace nabe {
namespace {

constexpr std::array<uint8_t, 12> kV4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

IpAddress from_v4(const in_addr& v4) {
  IpAddress address;
  std::memcpy(std::ranges::copy(kV4Prefix, address.bytes.data()).out, &v4, sizeof v4);
  return address;
}

unsigned width_of(const IpAddress& address) { return address.is_v4() ? 32 : 128; }

}  // namespace

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  if (in_addr v4 = {}; inet_pton(AF_INET, text.c_str(), &v4) == 1) return from_v4(v4);
  IpAddress address;
  if (inet_pton(AF_INET6, text.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return address;
}

std::optional<IpAddress> IpAddress::of(const sockaddr& address) {
  if (address.sa_family == AF_INET)
    return from_v4(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  if (address.sa_family != AF_INET6) return std::nullopt;
  return IpAddress{std::to_array(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr.s6_addr)};
}

bool IpAddress::is_v4() const {
  return std::equal(kV4Prefix.begin(), kV4Prefix.end(), bytes.begin());
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text = {};
  return inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? kV4Prefix.size() : 0],
                   text.data(), text.size());
}

std::optional<Subnet> Subnet::parse(const std::string& text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> address = IpAddress::parse(text.substr(0, slash));
  if (!address) return std::nullopt;
  const std::optional<uint64_t> bits =
      slash == std::string::npos ? width_of(*address) : parse_count(text.substr(slash + 1));
  if (!bits || *bits > width_of(*address)) return std::nullopt;
  return around(*address, *bits);
}

Subnet Subnet::around(const IpAddress& address, unsigned bits) {
  Subnet subnet = {address, static_cast<uint8_t>(bits)};
  for (unsigned bit = 128 - width_of(address) + bits; bit < 128; ++bit)
    subnet.first.bytes[bit / 8] &= ~(0x80 >> bit % 8);
  return subnet;
}

bool Subnet::holds(const IpAddress& address) const {
  return address.is_v4() == first.is_v4() && around(address, bits) == *this;
}

}  // namespace nabe
