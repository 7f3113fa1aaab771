#include "net/fabric/opening.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "net/cards/gpudirect.h"
#include "net/fabric/device_access.h"
#include "net/fabric/offers.h"
#include "net/host/locked_memory.h"

namespace nabe::net::fabric {
namespace {

// The providers' own settings for a range are read once a process, and are not common to all.
std::unique_ptr<nabe_net> on_free_port(const fi_info& offer, const Force& force,
                                       const Budget& budget, const nabe_net_options& options,
                                       const std::string& no_devices) {
  IpAddress address = source_of(offer);
  if (!address || options.last_port == 0) {
    return std::make_unique<nabe_net>(copy_of(&offer), force, budget, options, no_devices);
  }
  const int first = std::max<int>(options.first_port, 1), count = options.last_port - first + 1;
  for (int tried = 0; tried < count; ++tried) {
    // The host's ranks open at once, so each starts at a port of its own.
    address.set_port(first + (options.host_index + tried) % count);
    Handle<fi_info> info = copy_of(&offer);
    std::memcpy(info->src_addr, address.data(), address.size());
    try {
      return std::make_unique<nabe_net>(std::move(info), force, budget, options, no_devices);
    } catch (const CallFailed& failure) {
      // verbs tries the port while it looks for the card, and then finds no card.
      if (failure.code != FI_EADDRINUSE && failure.code != FI_EACCES && failure.code != FI_ENODATA)
        throw;
    }
  }
  throw std::runtime_error("no port of NABE_PORTS=" + std::to_string(options.first_port) + "-" +
                           std::to_string(options.last_port) + " is free at " + address.host() +
                           "; widen the range");
}

// A network that cannot have device memory is still good for the host's.
std::unique_ptr<nabe_net> with_devices_if_possible(const fi_info& offer, const Force& force,
                                                   const Budget& budget,
                                                   const nabe_net_options& options) {
  const std::string provider = offer.fabric_attr->prov_name;
  std::string objection = objection_to_devices(provider, force, gpudirect_wanted);
  if (objection.empty()) {
    try {
      const Handle<fi_info> twin = twin_for_devices(offer, device_offers_like(offer));
      return on_free_port(*twin, force, budget, options, "");
    } catch (const std::runtime_error& failure) {
      objection = "the provider " + provider + " did not open for device memory: " + failure.what();
    }
  }
  return on_free_port(offer, force, budget, options, objection);
}

// With one receive queue for all of rxm's connections, a rank's memory does not grow with the job.
// Returns whether that is so: a card may lack such a queue, and then rxm does not offer it.
bool share_receives(const fi_info& offer, SavedProcessState& state) {
  constexpr const char* kShared = "FI_OFI_RXM_USE_SRX";
  if (const char* users = std::getenv(kShared)) return !names("0,no,off,false", users);
  state.set(kShared, "1");
  const auto same_card = [&](const Handle<fi_info>& other) {
    return card_of(*other) == card_of(offer);
  };
  if (std::ranges::any_of(offers_of(offer.fabric_attr->prov_name), same_card)) return true;
  state.set(kShared, "0");
  return false;
}

}  // namespace

std::unique_ptr<nabe_net> open_network(const fi_info& offer, const Force& force,
                                       const nabe_net_options& options, SavedProcessState& state) {
  const Traits traits = Traits::of(offer.fabric_attr->prov_name);
  try {
    const bool shared_receives = traits.verbs && share_receives(offer, state);
    return with_devices_if_possible(offer, force, Budget::of(traits, options, shared_receives),
                                    options);
  } catch (const CallFailed& failure) {
    const bool software = traits.grade == NABE_NET_SOFTWARE;
    const std::string ip = source_of(offer).host();
    std::string why = failure.what();
    why += software && !ip.empty() ? ", at " + ip : ", on " + card_of(offer);
    if (!software && failure.code == FI_ENOMEM && locked_memory_limit() != kUnlimited) {
      why += "; " + describe_locked_memory_limit();
    }
    throw std::runtime_error(why);
  }
}

}  // namespace nabe::net::fabric
