#include "net/ucx/device_access.h"

#include <cstring>

#include "net/cards/gpudirect.h"

namespace nabe::net::ucx {
namespace {

// Before 1.16 puts and gets take all local memory for the host's, and before 1.19 UCX's copies need
// a current device.
constexpr unsigned kFirstMinor = 19;

// No call tells this. A packed key starts with a bit for each domain, and UCX keeps that format so
// that its versions can talk to each other.
uint64_t domains_of(Bytes key) {
  uint64_t domains = 0;
  if (key.size() >= sizeof domains) std::memcpy(&domains, key.data(), sizeof domains);
  return domains;
}

}  // namespace

std::string objection_to_devices(const DeviceFacts& facts) {
  if (!facts.has_rma) return "the provider tcp has no card to reach device memory";
  if (facts.major == 1 && facts.minor < kFirstMinor) {
    return "device memory needs UCX 1." + std::to_string(kFirstMinor) +
           " or later, and this is 1." + std::to_string(facts.minor);
  }
  if (facts.protocols && std::strspn(facts.protocols, "yY1") == 0) {
    return std::string("with UCX_PROTO_ENABLE=") + facts.protocols +
           ", UCX takes device memory for the host's";
  }
  return facts.wanted ? "" : kGpuDirectUnasked;
}

bool same_domains_reach(Bytes host_key, Bytes device_key) {
  const uint64_t host = domains_of(host_key);
  return host != 0 && (host & ~domains_of(device_key)) == 0;
}

}  // namespace nabe::net::ucx
