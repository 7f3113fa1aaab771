#include "net/fabric/offers.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "net/fabric/traits.h"

namespace nabe::net::fabric {
namespace {

// From 1.18, efa uses RDMA on every card that has it. Later versions change structures.
constexpr uint32_t kInterface = FI_VERSION(1, 18);

Handle<fi_info> requirements(const char* provider) {
  Handle<fi_info> hints = copy_of(nullptr);
  if (provider) hints->fabric_attr->prov_name = strdup(provider);
  hints->caps = FI_MSG | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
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

Offers ask(const char* node, uint64_t flags, const fi_info* hints) {
  fi_info* first = nullptr;
  const int result =
      fi_getinfo(std::min(kInterface, fi_version()), node, nullptr, flags, hints, &first);
  if (result != -FI_ENODATA) check(result, "fi_getinfo");
  const Handle<fi_info> list(first);
  Offers offers;
  for (const fi_info* info = first; info; info = info->next) offers.push_back(copy_of(info));
  return offers;
}

}  // namespace

Offers offers_of(const char* provider, const char* ip) {
  return ask(ip, ip ? FI_SOURCE | FI_NUMERICHOST : 0, requirements(provider).get());
}

Offers device_offers_like(const fi_info& offer) {
  const Handle<fi_info> hints = requirements(offer.fabric_attr->prov_name);
  hints->caps |= FI_HMEM;
  hints->domain_attr->mr_mode |= FI_MR_HMEM;
  return ask(nullptr, 0, hints.get());
}

std::vector<std::string> built_in_providers() {
  std::vector<std::string> providers;
  for (const Handle<fi_info>& info : ask(nullptr, FI_PROV_ATTR_ONLY, nullptr)) {
    const std::string name = info->fabric_attr->prov_name;
    const bool is_layer = name.starts_with("ofi_") || name.starts_with("off_");
    if (!is_layer) providers.push_back(name);
  }
  return providers;
}

IpAddress source_of(const fi_info& offer) {
  return ip_in_format(offer.addr_format, offer.src_addr, offer.src_addrlen);
}

std::string card_of(const fi_info& offer) {
  const bool named = offer.nic && offer.nic->device_attr && offer.nic->device_attr->name;
  const char* name = named ? offer.nic->device_attr->name : offer.domain_attr->name;
  return name ? name : "";
}

const char* objection_to(const fi_info& offer) {
  // It is listed first, but holds packets to one MTU, and serves only peers that it has added.
  if (offer.fabric_attr->name && std::string_view(offer.fabric_attr->name) == "efa-direct") {
    return "only its efa-direct fabric is on offer";
  }
  const Traits traits = Traits::of(offer.fabric_attr->prov_name);
  // A rank that sleeps on its descriptor can wait for ever.
  if (traits.rxm && names(offer.fabric_attr->prov_name, "net"))
    return "net needs no layer above it";
  if (traits.grade == NABE_NET_SOFTWARE) return nullptr;
  if (offer.nic && offer.nic->link_attr && offer.nic->link_attr->state == FI_LINK_DOWN) {
    return "its card's link is down";
  }
  // verbs also lists loopback, which belongs to no card and does not open.
  const IpAddress address = source_of(offer);
  const bool unroutable =
      !address || address.loopback() || (address.link_local() && address.family() == AF_INET6);
  return traits.verbs && unroutable ? "its card has no IP address, which RDMA connections need"
                                    : nullptr;
}

}  // namespace nabe::net::fabric
