// Asks libfabric what it offers for reliable messages, reads and writes. An offer is one provider
// on one card or interface, at one address. Providers start up in here, so tune() comes first.
#pragma once

#include <string>
#include <vector>

#include "net/fabric/handle.h"
#include "net/host/ip_address.h"

namespace nabe::net::fabric {

using Offers = std::vector<Handle<fi_info>>;

// In libfabric's order. A null `provider` means all. With `ip`, they are to listen there.
Offers offers_of(const char* provider, const char* ip = nullptr);

// Those that can also be given device memory, of the provider that made `offer`.
Offers device_offers_like(const fi_info& offer);

// The names of the providers that libfabric has, with or without a device.
std::vector<std::string> built_in_providers();

IpAddress source_of(const fi_info& offer);

// The card's own name where the provider tells it, else the name of the offer's domain.
std::string card_of(const fi_info& offer);

// Why an offer of a provider that may be used will not do; or null.
const char* objection_to(const fi_info& offer);

}  // namespace nabe::net::fabric
