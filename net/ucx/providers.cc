#include "net/ucx/providers.h"

#include <ifaddrs.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "net/cards/cards.h"
#include "net/ucx/errors.h"
#include "net/ucx/library.h"
#include "net/ucx/pinning.h"
#include "net/ucx/sockets.h"

namespace nabe::net::ucx {
namespace {

// One of UCX's variables that hold names: unset, "all", "a,b", or "^a,b" for all but those.
class NameList {
 public:
  explicit NameList(const char* variable) : variable_(variable) {
    if (const char* value = std::getenv(variable)) value_ = value;
    negated_ = value_.starts_with('^');
    std::istringstream names(value_.substr(negated_));
    for (std::string name; std::getline(names, name, ',');) names_.push_back(name);
  }

  bool has(const std::string& name) const { return std::ranges::count(names_, name) != 0; }
  bool is_selective() const { return !negated_ && !has("all"); }
  bool allows(const std::string& name) const { return has("all") || has(name) != negated_; }
  bool has_any_of(std::initializer_list<const char*> prefixes) const {
    return std::ranges::any_of(names_, [&](const std::string& name) {
      return std::ranges::any_of(prefixes, [&](const char* is) { return name.starts_with(is); });
    });
  }
  std::string excludes(const std::string& what) const {
    return variable_ + "=" + value_ + " leaves out " + what;
  }

 private:
  std::string variable_, value_ = "all";
  std::vector<std::string> names_;
  bool negated_;
};

// Ports of the best kind are used together, because a port reaches only its own kind of network.
enum class Port { kOther, kMlx5, kInfiniBand };

std::atomic<Port> best_port = Port::kOther;

std::string card_of(const std::string& port) { return port.substr(0, port.find(':')); }

bool is_infiniband(const std::string& port) {
  std::string layer;
  std::ifstream("/sys/class/infiniband/" + card_of(port) + "/ports/" +
                port.substr(port.find(':') + 1) + "/link_layer") >>
      layer;
  return layer == "InfiniBand";
}

// Adds the active ports of one memory domain that have a reliable transport.
void add_ports(uct_component_h component, const char* domain, std::map<std::string, Port>& ports) {
  uct_md_config_t* config = nullptr;
  check(uct_md_config_read(component, nullptr, nullptr, &config), "uct_md_config_read");
  uct_md_h opened = nullptr;
  const ucs_status_t status = uct_md_open(component, domain, config, &opened);
  uct_config_release(config);
  if (status != UCS_OK) return;
  const Owned<uct_md, uct_md_close> closer(opened);
  uct_tl_resource_desc_t* resources = nullptr;
  unsigned count = 0;
  if (uct_md_query_tl_resources(opened, &resources, &count) != UCS_OK) return;
  for (const uct_tl_resource_desc_t& resource : std::span(resources, count)) {
    const std::string_view transport = resource.tl_name;
    if (!transport.starts_with("rc_") && !transport.starts_with("dc_")) continue;
    const Port kind = is_infiniband(resource.dev_name) ? Port::kInfiniBand
                      : transport.ends_with("mlx5")    ? Port::kMlx5
                                                       : Port::kOther;
    ports[resource.dev_name] = std::max(ports[resource.dev_name], kind);
  }
  uct_release_tl_resource_list(resources);
}

std::map<std::string, Port> all_ports() {
  uct_component_h* components = nullptr;
  unsigned count = 0;
  check(uct_query_components(&components, &count), "uct_query_components");
  const Owned<uct_component_h, uct_release_component_list> releaser(components);
  std::map<std::string, Port> ports;
  for (uct_component_h component : std::span(components, count)) {
    uct_component_attr_t facts{};
    facts.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
    if (uct_component_query(component, &facts) != UCS_OK || facts.name != std::string("ib"))
      continue;
    facts.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (uct_component_query(component, &facts) != UCS_OK) continue;
    std::vector<uct_md_resource_desc_t> domains(facts.md_resource_count);
    facts.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    facts.md_resources = domains.data();
    if (domains.empty() || uct_component_query(component, &facts) != UCS_OK) continue;
    for (const auto& domain : domains) add_ports(component, domain.md_name, ports);
  }
  return ports;
}

// Throws the reason if there is none.
std::vector<std::string> usable_ports(bool loopback_only) {
  const NameList transports("UCX_TLS"), devices("UCX_NET_DEVICES");
  const bool asked = transports.is_selective() && transports.has_any_of({"ib", "rc", "dc", "ud"});
  if (!asked && !transports.allows("ib")) throw std::runtime_error(transports.excludes("cards"));
  if (loopback_only && !asked && !devices.is_selective()) {
    throw std::runtime_error(
        "the job is on one host, and neither UCX_TLS nor UCX_NET_DEVICES asks for a card");
  }
  std::map<std::string, Port> ports = all_ports();
  if (ports.empty()) throw std::runtime_error("UCX finds no card with an active port");
  std::erase_if(ports, [&](const auto& port) { return !devices.allows(port.first); });
  if (ports.empty()) throw std::runtime_error(devices.excludes("every active port"));
  require_lockable(kKeptForUcx, 0, "UCX");
  const Port best =
      std::ranges::max_element(ports, {}, [](auto& port) { return port.second; })->second;
  best_port = best;
  std::vector<std::string> names;
  for (const auto& [name, kind] : ports) {
    if (kind == best) names.push_back(name);
  }
  return names;
}

void require_tcp() {
  const NameList transports("UCX_TLS");
  if (!transports.allows(kTcp)) throw std::runtime_error(transports.excludes(kTcp));
}

// UCX is told an interface, and listens at its first address of a family.
std::string interface_with(const std::string& ip) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) throw std::system_error(errno, std::generic_category(), "getifaddrs");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> releaser(list, freeifaddrs);
  std::map<std::string, std::string> first;
  std::string hidden_by;
  for (const ifaddrs* entry = list; entry; entry = entry->ifa_next) {
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != family_of(ip)) continue;
    const std::string address =
        IpAddress(entry->ifa_addr,
                  family_of(ip) == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6))
            .host();
    if (address == "::1" || address.starts_with("fe80:")) continue;  // as UCX does
    const std::string& used = first.try_emplace(entry->ifa_name, address).first->second;
    if (used == ip) return entry->ifa_name;
    if (address == ip) hidden_by = used;
  }
  if (!hidden_by.empty()) {
    throw std::runtime_error("UCX can listen only at an interface's first address, which is " +
                             hidden_by + ", not " + ip);
  }
  throw std::runtime_error("no interface that UCX can use has the address " + ip);
}

Device choose_port(const nabe_net_options& options) {
  const std::vector<std::string> ports = usable_ports(options.loopback_only);
  std::vector<Card> cards;
  cards.reserve(ports.size());
  for (const std::string& port : ports) cards.push_back({card_of(port)});
  const size_t chosen = choose_card(cards, options);
  return {ports[chosen], cards[chosen].name, ""};
}

Device choose_interface(const nabe_net_options& options) {
  require_tcp();
  const std::string ip = options.ip && !options.loopback_only ? options.ip : "127.0.0.1";
  const std::string interface = interface_with(ip);
  const NameList devices("UCX_NET_DEVICES");
  if (!options.loopback_only && !devices.allows(interface)) {
    throw std::runtime_error(devices.excludes(interface + ", which has the address " + ip));
  }
  return {interface, "", ip};
}

template <class Try>
std::string objection_to(Try attempt) {
  try {
    attempt();
    return "";
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

}  // namespace

std::vector<Provider> list_providers(bool loopback_only, SavedProcessState& state) {
  const std::string missing = objection_to([&] { load_library(state); });
  if (!missing.empty()) return {{kRdma, missing}, {kTcp, missing}};
  return {{kRdma, objection_to([&] { usable_ports(loopback_only); })},
          {kTcp, objection_to(require_tcp)}};
}

nabe_net_grade grade_of_cards() {
  return best_port == Port::kOther ? NABE_NET_RDMA : NABE_NET_TUNED;
}

Device choose_device(const nabe_net_options& options, SavedProcessState& state) {
  load_library(state);
  const std::string name = options.provider ? options.provider : "";
  if (name == kRdma) return choose_port(options);
  if (name == kTcp) return choose_interface(options);
  throw std::runtime_error("the UCX plugin has only rdma and tcp");
}

}  // namespace nabe::net::ucx
