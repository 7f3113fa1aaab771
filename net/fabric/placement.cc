#include "net/fabric/placement.h"

#include <algorithm>
#include <cstdio>
#include <set>
#include <string_view>
#include <tuple>

#include "net/cards/card_setting.h"
#include "net/cards/cards.h"
#include "net/fabric/traits.h"

namespace nabe::net::fabric {
namespace {

using Candidates = std::vector<const fi_info*>;

bool is_software(const Provider& provider) {
  return Traits::of(provider.name).grade == NABE_NET_SOFTWARE;
}

// GASNet takes the domain's name, which for efa is the card's with a suffix.
Candidates offers_on(const Provider& provider, const std::string& device) {
  Candidates found;
  for (const Handle<fi_info>& offer : provider.offers) {
    const char* domain = offer->domain_attr->name;
    if (device.empty() || card_of(*offer) == device || (domain && domain == device)) {
      found.push_back(offer.get());
    }
  }
  return found;
}

std::string list_devices(const std::vector<Provider>& providers, bool software) {
  std::set<std::string> devices;
  for (const Provider& provider : providers) {
    if (is_software(provider) != software) continue;
    for (const Handle<fi_info>& offer : provider.offers) devices.insert(card_of(*offer));
  }
  std::string list;
  for (const std::string& device : devices) list += (list.empty() ? "" : ", ") + device;
  return list.empty() ? "none" : list;
}

// Lower is better: the likelier that other hosts can reach it.
int remoteness(const fi_info& offer) {
  const IpAddress address = source_of(offer);
  return 2 * address.link_local() + (address.family() == AF_INET6);
}

// Lower is better. At one speed InfiniBand goes first, so that all ranks meet on one network.
auto slowness(const fi_info* offer) {
  const fi_link_attr* link = offer->nic ? offer->nic->link_attr : nullptr;
  const bool ethernet =
      link && link->network_type && std::string_view(link->network_type) == "Ethernet";
  return std::tuple(remoteness(*offer), SIZE_MAX - (link ? link->speed : 0), ethernet);
}

std::string pci_address_of(const fi_info& offer) {
  const fi_bus_attr* bus = offer.nic ? offer.nic->bus_attr : nullptr;
  if (!bus || bus->bus_type != FI_BUS_PCI) return "";
  const fi_pci_attr& pci = bus->attr.pci;
  char text[20];
  std::snprintf(text, sizeof text, "%04x:%02x:%02x.%x", pci.domain_id, pci.bus_id, pci.device_id,
                pci.function_id);
  return text;
}

Handle<fi_info> on_nearest_card(Candidates candidates, const nabe_net_options& options) {
  const auto best = slowness(std::ranges::min(candidates, {}, slowness));
  std::erase_if(candidates, [&](const fi_info* offer) { return slowness(offer) != best; });
  std::vector<Card> cards;
  Candidates firsts;
  for (const fi_info* offer : candidates) {
    if (std::ranges::count(cards, card_of(*offer), &Card::name) != 0) continue;
    cards.push_back({card_of(*offer), pci_address_of(*offer)});
    firsts.push_back(offer);
  }
  return copy_of(firsts[choose_card(cards, options)]);
}

// `named` are the offers on the interface that the user named, if that is what the user did.
std::string address_to_listen_at(const Candidates& named, const nabe_net_options& options) {
  std::string given = options.ip ? options.ip : "127.0.0.1";
  const auto has_it = [&](const fi_info* offer) { return source_of(*offer).host() == given; };
  if (named.empty() || std::ranges::any_of(named, has_it)) return given;
  return source_of(*std::ranges::min(named, {}, slowness)).host();
}

Handle<fi_info> at_address(const std::string& provider, const std::string& ip, bool loopback_only) {
  for (Handle<fi_info>& offer : offers_of(provider.c_str(), ip.c_str())) {
    if (offer->fabric_attr->prov_name != provider) continue;
    if (!loopback_only || source_of(*offer).loopback()) return std::move(offer);
    return at_address(provider, "127.0.0.1", false);
  }
  throw std::runtime_error("it cannot listen at " + ip);
}

const Provider& usable_provider(const std::vector<Provider>& providers, const char* name) {
  for (const Provider& provider : providers) {
    if (name && provider.name != name) continue;
    if (provider.offers.empty()) throw std::runtime_error(provider.passed_over);
    return provider;
  }
  throw std::runtime_error("libfabric does not offer it");
}

}  // namespace

Handle<fi_info> choose_offer(const std::vector<Provider>& providers,
                             const nabe_net_options& options) {
  const Provider& provider = usable_provider(providers, options.provider);
  const bool software = is_software(provider);
  // A site may set it for every job, also for those that need no card.
  const CardSetting device = options.loopback_only && software
                                 ? CardSetting{}
                                 : read_card_setting("GASNET_OFI_DEVICE", options);
  const Candidates candidates = offers_on(provider, device.value);
  // TCP stays as the way out when the card that is named does not open.
  const auto has_device = [&](const Provider& other) {
    return !offers_on(other, device.value).empty();
  };
  if (candidates.empty() && !(software && std::ranges::any_of(providers, has_device))) {
    throw std::runtime_error(
        device.variable + " names '" + device.value + "', which it does not offer; cards: " +
        list_devices(providers, false) + "; interfaces: " + list_devices(providers, true));
  }
  if (!software) return on_nearest_card(candidates, options);
  const fi_info& sample = *provider.offers.front();
  if (!source_of(sample)) return copy_of(&sample);
  return at_address(sample.fabric_attr->prov_name,
                    address_to_listen_at(device.value.empty() ? Candidates() : candidates, options),
                    options.loopback_only);
}

}  // namespace nabe::net::fabric
