// Marks a provider's descriptors close-on-exec, which providers do not do themselves. A child that
// kept a rank's sockets open would hide the rank's death from its peers. Files are never touched.
#pragma once

#include <sys/types.h>

#include <set>
#include <utility>
#include <vector>

#include "net/host/ip_address.h"

namespace nabe::net {

// On destruction, marks the sockets, event descriptors and non-blocking pipes that were opened
// during its life.
class NewDescriptors {
 public:
  NewDescriptors();
  NewDescriptors(const NewDescriptors&) = delete;
  NewDescriptors& operator=(const NewDescriptors&) = delete;
  ~NewDescriptors();

 private:
  std::vector<int> before_;
};

// On destruction, closes those of the noted sockets that are still open. The TCP providers forget a
// connection that they accepted and that never greeted them, such as a peer's probe.
class ForgottenSockets {
 public:
  ForgottenSockets() = default;
  ForgottenSockets(const ForgottenSockets&) = delete;
  ForgottenSockets& operator=(const ForgottenSockets&) = delete;
  ~ForgottenSockets();

  // While the provider listens at `own`, every socket that is bound there is the provider's.
  void note(const IpAddress& own);

 private:
  std::vector<std::pair<int, ino_t>> sockets_;
};

// Marks the sockets that are bound to `own` or connected to one of `peers`, all given as
// IpAddress::text() does. On loopback, where nothing is
// congested, it also frees them from the host's congestion control: BBR's pacing halves their
// speed.
void adopt_connections(const std::string& own, const std::set<std::string>& peers);

}  // namespace nabe::net
