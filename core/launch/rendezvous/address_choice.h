// Chooses the one address at which each host is reached by all the others. Each host probes a few
// others, all of them in a small job, and every leader draws the same conclusion from the results.
#pragma once

#include "core/launch/rendezvous/contact.h"

namespace nabe {

// The hosts that one of them probes: at most eight, spread over the job.
std::vector<uint32_t> hosts_to_probe(uint32_t host, uint32_t hosts);

// `probed` has, for each host, all that the others found. A subnet in which any address
// failed is avoided on every host, since the host that lacks it has not probed them all.
// All the results are of one family. Throws if there is no such choice.
std::vector<IpAddress> choose_addresses(std::span<const Contact> hosts,
                                        std::span<const Probed> probed);

}  // namespace nabe
