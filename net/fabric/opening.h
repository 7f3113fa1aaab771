// Opens a network on one offer, within the range of ports and the limit on locked memory.
// A failure throws a sentence that names the range or the limit, and leaves nothing open.
#pragma once

#include <memory>

#include "net/fabric/network.h"
#include "net/process_state.h"

struct nabe_net : nabe::net::fabric::Network {
  using Network::Network;
};

namespace nabe::net::fabric {

std::unique_ptr<nabe_net> open_network(const fi_info& offer, const Force& force,
                                       const nabe_net_options& options, SavedProcessState& state);

}  // namespace nabe::net::fabric
