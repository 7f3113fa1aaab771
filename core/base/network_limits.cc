#include "core/base/network_limits.h"

#include <fnmatch.h>

#include <algorithm>

#include "core/base/quantity.h"

namespace nabe {
namespace {

// No interface's name has a slash, and none is made of digits and dots.
bool is_malformed_subnet(const std::string& word) {
  const bool numeric = word != "*" && word.find_first_not_of("0123456789.*") == std::string::npos;
  return (numeric || word.contains('/')) && !Subnet::parse(word);
}

}  // namespace

std::optional<InterfaceFilter> InterfaceFilter::parse(std::string_view text) {
  InterfaceFilter filter;
  filter.text_ = text;
  bool excluding = false;
  for (std::string word : split(text, ", \t\r\n")) {
    if (word.starts_with('^')) excluding = true;
    if (word.erase(0, word.find_first_not_of('^')).empty()) continue;
    if (is_malformed_subnet(word)) return std::nullopt;
    (excluding ? filter.excluded_ : filter.included_).push_back(word);
  }
  return filter;
}

bool InterfaceFilter::allows(const std::string& interface, const IpAddress& address) const {
  const auto matches = [&](const std::string& word) {
    const std::optional<Subnet> subnet = Subnet::parse(word);
    return subnet ? subnet->holds(address) : fnmatch(word.c_str(), interface.c_str(), 0) == 0;
  };
  return (included_.empty() || std::ranges::any_of(included_, matches)) &&
         std::ranges::none_of(excluded_, matches);
}

std::optional<PortRange> PortRange::parse(std::string_view text) {
  const size_t dash = text.find_first_of("-:");
  const std::optional<uint64_t> first = parse_count(text.substr(0, dash));
  const std::optional<uint64_t> last = parse_count(text.substr(dash + 1));
  if (!first || !last || *first == 0 || *first > *last || *last > UINT16_MAX) return std::nullopt;
  return PortRange{static_cast<uint16_t>(*first), static_cast<uint16_t>(*last)};
}

}  // namespace nabe
