// An IPv4 or IPv6 address, and a subnet of them. Both are plain bytes, so they travel as they are.
#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace nabe {

struct IpAddress {
  // Numbers only, such as "10.0.0.1" or "fd00::1".
  static std::optional<IpAddress> parse(const std::string& text);
  // Nothing for another family.
  static std::optional<IpAddress> of(const sockaddr& address);

  bool is_v4() const;
  std::string text() const;
  auto operator<=>(const IpAddress&) const = default;

  std::array<uint8_t, 16> bytes = {};  // an IPv4 address is mapped into IPv6
};

struct Subnet {
  // Such as "10.0.0.0/8"; a bare address is a subnet of one.
  static std::optional<Subnet> parse(const std::string& text);
  // `bits` counts from the start of an address of its own family.
  static Subnet around(const IpAddress& address, unsigned bits);

  bool holds(const IpAddress& address) const;
  auto operator<=>(const Subnet&) const = default;

  IpAddress first;
  uint8_t bits = 0;
};

}  // namespace nabe
