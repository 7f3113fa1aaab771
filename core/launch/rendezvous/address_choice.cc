#include "core/launch/rendezvous/address_choice.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace nabe {
namespace {

constexpr uint32_t kMostProbed = 8;

// Greater is better.
using Standing = decltype(std::tuple(true, HostAddress().merit(), true));

struct Choice {
  std::vector<IpAddress> addresses;  // short if a host has none
  Standing weakest;
};

Choice choose_in_family(std::span<const Contact> hosts, std::span<const Probed> probed,
                        const std::set<Subnet>& avoided, bool v4) {
  Choice choice;
  for (size_t host = 0; host < hosts.size(); ++host) {
    const std::vector<HostAddress>& addresses = hosts[host].addresses;
    const auto standing = [&](size_t i) {
      return Standing(!avoided.contains(addresses[i].subnet()), addresses[i].merit(),
                      !(probed[host].slow >> i & 1));
    };
    std::optional<size_t> best;
    for (size_t i = 0; i < addresses.size(); ++i) {
      if ((probed[host].failed >> i & 1) || addresses[i].ip.is_v4() != v4) continue;
      if (!best || standing(i) > standing(*best)) best = i;
    }
    if (!best) break;
    choice.weakest = host == 0 ? standing(*best) : std::min(choice.weakest, standing(*best));
    choice.addresses.push_back(addresses[*best].ip);
  }
  return choice;
}

}  // namespace

std::vector<uint32_t> hosts_to_probe(uint32_t host, uint32_t hosts) {
  const uint64_t parts = std::min(hosts, kMostProbed + 1);
  std::vector<uint32_t> others;
  for (uint64_t part = 1; part < parts; ++part)
    others.push_back((host + part * hosts / parts) % hosts);
  return others;
}

std::vector<IpAddress> choose_addresses(std::span<const Contact> hosts,
                                        std::span<const Probed> probed) {
  std::set<Subnet> avoided;
  for (size_t host = 0; host < hosts.size(); ++host) {
    for (size_t i = 0; i < hosts[host].addresses.size(); ++i) {
      if (probed[host].failed >> i & 1) avoided.insert(hosts[host].addresses[i].subnet());
    }
  }
  const auto by_worth = [&](const Choice& choice) {
    return std::tuple(choice.addresses.size(), choice.weakest);
  };
  const Choice best = std::ranges::max({choose_in_family(hosts, probed, avoided, true),
                                        choose_in_family(hosts, probed, avoided, false)},
                                       {}, by_worth);
  if (best.addresses.size() == hosts.size()) return best.addresses;

  const size_t lacking = best.addresses.size();
  std::string text = "no address of " + hosts[lacking].name() + " serves all the other hosts";
  for (size_t i = 0; i < hosts[lacking].addresses.size(); ++i) {
    text += "; " + hosts[lacking].addresses[i].ip.text() +
            (probed[lacking].failed >> i & 1 ? " is out of some host's reach"
                                             : " is of a family that some host lacks");
  }
  throw std::runtime_error(text + " (see NABE_INTERFACES)");
}

}  // namespace nabe
