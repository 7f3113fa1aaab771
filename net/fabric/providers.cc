#include "net/fabric/providers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <tuple>

#include "net/fabric/ip_address.h"

namespace nabe::net::fabric {
namespace {

// The newest interface that this plugin was written against.
constexpr uint32_t kInterface = FI_VERSION(1, 17);

enum class Tier { kHardware, kNativeTcp, kLayeredTcp, kOnRequest };

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Whether `word` is in a list of providers, or is a layer of one such as "tcp;ofi_rxm".
bool names(std::string list, std::string_view word) {
  std::ranges::replace(list, ',', ';');
  return (";" + list + ";").find(";" + std::string(word) + ";") != std::string::npos;
}

bool is_tcp(const std::string& name) { return names(name, "tcp") || names(name, "net"); }

// The layer that makes a provider too slow, or too local, to choose unasked; or null.
const char* shunned_layer(const std::string& name) {
  for (const char* layer : {"shm", "sm2", "sockets", "udp", "ofi_rxd", "ofi_mrail", "lnx"}) {
    if (names(name, layer)) return layer;
  }
  return nullptr;
}

Tier tier_of(const std::string& name) {
  if (shunned_layer(name)) return Tier::kOnRequest;
  if (!is_tcp(name)) return Tier::kHardware;
  return names(name, "ofi_rxm") ? Tier::kLayeredTcp : Tier::kNativeTcp;
}

IpAddress source_of(const fi_info& info) {
  return IpAddress::in_format(info.addr_format, info.src_addr, info.src_addrlen);
}

// Lower is better: the likelier that other hosts can reach it.
int remoteness(const fi_info& info) {
  const IpAddress address = source_of(info);
  if (address.loopback()) return address.family() == AF_INET ? 3 : 4;
  if (address.link_local()) return address.family() == AF_INET ? 2 : 5;
  return address.family() == AF_INET6 ? 1 : 0;
}

// What the job and the user ask for.
struct Wishes {
  bool loopback_only;
  std::string providers = variable("FI_PROVIDER");
  std::string tcp_interface = variable("FI_TCP_IFACE");
  std::string net_interface = variable("FI_NET_IFACE");

  bool asked_for(std::string_view layer) const {
    return !providers.starts_with('^') && names(providers, layer);
  }

  // Then looking for hardware, which can take a tenth of a second, is skipped.
  bool only_tcp() const { return loopback_only && providers.empty(); }

  std::string unasked(const std::string& name) const {
    const char* layer = shunned_layer(name);
    if (!layer || asked_for(layer)) return "";
    return std::string("it is used only when FI_PROVIDER names ") + layer;
  }

  // Why libfabric offered nothing from a provider that it has.
  std::string why_absent(const std::string& name) const {
    const bool excluded = providers.starts_with('^') ? names(providers.substr(1), name)
                                                     : !providers.empty() && !asked_for(name);
    if (excluded) return "excluded, as FI_PROVIDER is \"" + providers + "\"";
    if (std::string why = unasked(name); !why.empty()) return why;
    if (only_tcp() && !is_tcp(name)) return "a job on one host uses TCP on 127.0.0.1";
    return "it has no device here for reliable messages, reads and writes";
  }

  // Why this provider, on this interface, will not do; or nothing.
  std::string objection(const fi_info& info) const {
    const std::string name = info.fabric_attr->prov_name;
    if (std::string why = unasked(name); !why.empty()) return why;
    if (loopback_only) {
      const IpAddress address = source_of(info);
      const bool fits =
          address ? address.host() == "127.0.0.1" : asked_for(name.substr(0, name.find(';')));
      return fits ? "" : "a job on one host listens only on 127.0.0.1, which it cannot do";
    }
    if (!is_tcp(name)) return "";
    // The provider was renamed between releases, so either variable serves for both names.
    const bool by_net = !net_interface.empty() && (names(name, "net") || tcp_interface.empty());
    const std::string& wanted = by_net ? net_interface : tcp_interface;
    if (wanted.empty() || wanted == info.domain_attr->name) return "";
    return std::string(by_net ? "FI_NET_IFACE" : "FI_TCP_IFACE") + " names '" + wanted +
           "', which is not a running interface with an address";
  }
};

void tune(SavedProcessState& state) {
  for (const std::string prefix : {"FI_NET_", "FI_TCP_"}) {
    // Given a name that matches nothing, a provider would offer every interface.
    state.set((prefix + "IFACE").c_str(), nullptr);
    state.suggest((prefix + "TX_SIZE").c_str(), "1024");
  }
  // Microseconds between rxm's looks at new connections; its default is 10 ms.
  state.suggest("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
}

Handle<fi_info> requirements(const char* provider) {
  Handle<fi_info> hints(fi_allocinfo());
  if (!hints) throw std::bad_alloc();
  if (provider) hints->fabric_attr->prov_name = strdup(provider);
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.threading = FI_THREAD_DOMAIN;
  domain.control_progress = FI_PROGRESS_MANUAL;
  domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  return hints;
}

Handle<fi_info> offers(uint64_t flags, const fi_info* hints) {
  fi_info* list = nullptr;
  const int result =
      fi_getinfo(std::min(kInterface, fi_version()), nullptr, nullptr, flags, hints, &list);
  if (result != -FI_ENODATA) check(result, "fi_getinfo");
  return Handle<fi_info>(list);
}

void consider(const fi_info& info, const Wishes& wishes, std::vector<Provider>& providers) {
  const std::string name = info.fabric_attr->prov_name;
  const std::string objection = wishes.objection(info);
  auto known = std::ranges::find(providers, name, &Provider::name);
  if (known == providers.end()) {
    known = providers.insert(known, {name, providers.size(), nullptr, objection});
  }
  if (!objection.empty() || (known->info && remoteness(*known->info) <= remoteness(info))) return;
  known->info.reset(fi_dupinfo(&info));
  if (!known->info) throw std::bad_alloc();
  known->passed_over.clear();
}

void add_unfit(const Wishes& wishes, std::vector<Provider>& providers) {
  const auto add = [&](const std::string& name, const std::string& why) {
    const auto has_it = [&](const Provider& known) { return names(known.name, name); };
    if (std::ranges::none_of(providers, has_it)) {
      providers.push_back({name, providers.size(), nullptr, why});
    }
  };
  const Handle<fi_info> built_in = offers(FI_PROV_ATTR_ONLY, nullptr);
  for (const fi_info* info = built_in.get(); info; info = info->next) {
    const std::string name = info->fabric_attr->prov_name;
    if (name.starts_with("ofi_") || name.starts_with("off_")) continue;  // layers, not providers
    add(name, wishes.why_absent(name));
  }
  if (providers.empty() && !wishes.providers.empty()) {
    add(wishes.providers, "FI_PROVIDER is \"" + wishes.providers +
                              "\", which leaves none of this libfabric's providers");
  }
}

}  // namespace

std::vector<Provider> rank_providers(bool loopback_only, SavedProcessState& state) {
  const Wishes wishes{loopback_only};
  tune(state);
  std::vector<Provider> providers;
  const auto ask = [&](const char* name) {
    const Handle<fi_info> fitting = offers(0, requirements(name).get());
    for (const fi_info* info = fitting.get(); info; info = info->next) {
      consider(*info, wishes, providers);
    }
  };
  if (wishes.only_tcp()) {
    ask("net");
    ask("tcp");
  } else {
    ask(nullptr);
  }
  add_unfit(wishes, providers);
  std::ranges::sort(providers, {}, [](const Provider& provider) {
    return std::tuple(!provider.info, tier_of(provider.name), provider.position);
  });
  return providers;
}

Handle<fi_info> choose_provider(const char* name, bool loopback_only, SavedProcessState& state) {
  for (Provider& provider : rank_providers(loopback_only, state)) {
    if (name && provider.name != name) continue;
    if (!provider.info) throw std::runtime_error(provider.passed_over);
    return std::move(provider.info);
  }
  throw std::runtime_error("libfabric does not offer it");
}

bool runs_over_tcp(const fi_info& info) { return is_tcp(info.fabric_attr->prov_name); }

bool trywait_leaves_signal(const fi_info& info) {
  return tier_of(info.fabric_attr->prov_name) == Tier::kNativeTcp && FI_MAJOR(fi_version()) < 2;
}

}  // namespace nabe::net::fabric
