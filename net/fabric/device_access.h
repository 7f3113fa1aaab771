// Whether, and how, an endpoint is opened for CUDA memory. Without FI_HMEM libfabric takes any
// address for the host's, so no device window is registered unless every step here has succeeded.
#pragma once

#include <rdma/fi_endpoint.h>

#include <string>

#include "net/fabric/force.h"
#include "net/fabric/offers.h"
#include "net/fabric/traits.h"

namespace nabe::net::fabric {

inline constexpr const char* kNoCuda = "this libfabric was built without CUDA, or finds no GPU";

// Why the provider is not to be opened for device memory; or nothing. `wanted` is NABE_GPUDIRECT.
std::string objection_to_devices(const std::string& provider, const Force& force, bool wanted);

// The one of `candidates` that is `offer` with FI_HMEM. Throws if there is none.
Handle<fi_info> twin_for_devices(const fi_info& offer, Offers candidates);

// Comes before fi_enable. Throws if the endpoint says that its card cannot reach CUDA memory.
void require_cuda(fid_ep* endpoint, const Traits& traits);

}  // namespace nabe::net::fabric
