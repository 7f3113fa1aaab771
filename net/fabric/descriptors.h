// Marks a provider's descriptors close-on-exec, which providers do not do themselves. A child that
// kept a rank's sockets open would hide the rank's death from its peers. Files are never touched.
#pragma once

#include <vector>

#include "net/fabric/ip_address.h"

namespace nabe::net::fabric {

// On destruction, marks the sockets and event descriptors that were opened during its life.
class NewDescriptors {
 public:
  NewDescriptors();
  NewDescriptors(const NewDescriptors&) = delete;
  NewDescriptors& operator=(const NewDescriptors&) = delete;
  ~NewDescriptors();

 private:
  std::vector<int> before_;
};

// Marks the sockets that are bound to `own` or connected to `peer`. On loopback, where nothing is
// congested, it also frees them from the host's congestion control: BBR's pacing halves their
// speed.
void adopt_connections(const IpAddress& own, const IpAddress& peer);

}  // namespace nabe::net::fabric
