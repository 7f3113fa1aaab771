// Which of libfabric's providers may be used, and in what order.
// The order depends only on names, so hosts that have the same providers agree on it.
#pragma once

#include <string>
#include <vector>

#include "net/fabric/offers.h"

namespace nabe::net::fabric {

struct Provider {
  std::string name;         // its public_name()
  Offers offers;            // those that will do
  std::string passed_over;  // why, if there are none
};

// Each provider once: the usable ones first, fastest first.
std::vector<Provider> rank_providers(bool loopback_only);

}  // namespace nabe::net::fabric
