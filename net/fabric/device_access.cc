#include "net/fabric/device_access.h"

#include <string_view>

#include "net/cards/gpudirect.h"

namespace nabe::net::fabric {
namespace {

// FI_OPT_CUDA_API_PERMITTED, which the headers of 1.17 lack. That release does not know it either.
constexpr int kCudaCallsPermitted = FI_OPT_XPU_TRIGGER + 1;

bool same(const char* one, const char* other) {
  return std::string_view(one ? one : "") == (other ? other : "");
}

template <class Value>
int set_option(fid_ep* endpoint, int option, Value value) {
  return fi_setopt(&endpoint->fid, FI_OPT_ENDPOINT, option, &value, sizeof value);
}

}  // namespace

std::string objection_to_devices(const std::string& provider, const Force& force, bool wanted) {
  if (!Traits::of(provider).reaches_devices && !force.device) {
    return "the provider " + provider + " has no card that is known to reach device memory";
  }
  return wanted ? "" : kGpuDirectUnasked;
}

Handle<fi_info> twin_for_devices(const fi_info& offer, Offers candidates) {
  for (Handle<fi_info>& twin : candidates) {
    if ((twin->caps & FI_HMEM) &&
        same(twin->fabric_attr->prov_name, offer.fabric_attr->prov_name) &&
        same(twin->fabric_attr->name, offer.fabric_attr->name) &&
        same(twin->domain_attr->name, offer.domain_attr->name) &&
        source_of(*twin).host() == source_of(offer).host()) {
      return std::move(twin);
    }
  }
  throw std::runtime_error("libfabric does not offer FI_HMEM on " + card_of(offer));
}

void require_cuda(fid_ep* endpoint, const Traits& traits) {
  // This changes nothing, but its answer tells whether libfabric has started CUDA. A provider that
  // does not know the option tells that when a range is registered.
  const int answer = set_option(endpoint, kCudaCallsPermitted, true);
  if (answer == -FI_EINVAL || (answer != 0 && traits.guesses_memory_kind)) {
    throw std::runtime_error(kNoCuda);
  }
  if (traits.may_stage_devices &&
      set_option<int>(endpoint, FI_OPT_FI_HMEM_P2P, FI_HMEM_P2P_REQUIRED) != 0) {
    throw std::runtime_error("its card cannot reach the GPU");
  }
}

}  // namespace nabe::net::fabric
