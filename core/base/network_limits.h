// What a site allows Nabe of its network: which interfaces, and which ports.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ip_address.h"

namespace nabe {

class InterfaceFilter {
 public:
  // Names, which may have wildcards, and subnets, such as "ib*,10.1.0.0/16,^ib3". Whatever follows
  // a ^ is excluded.
  static std::optional<InterfaceFilter> parse(std::string_view text);

  // With nothing included by name or subnet, all that is not excluded is.
  bool allows(const std::string& interface, const IpAddress& address) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::string> included_;
  std::vector<std::string> excluded_;
};

// Zeros leave the choice to the kernel.
struct PortRange {
  // Such as "50000-50100".
  static std::optional<PortRange> parse(std::string_view text);

  uint16_t first = 0;
  uint16_t last = 0;
};

}  // namespace nabe
