// Abstract Unix sockets, which pass descriptors and leave no file behind.
// Both ends talk only to processes of their own user.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pshm/region.h"

namespace nabe {

// Throws std::system_error.
pshm::Descriptor listen_locally(const std::string& name);
// Each gives an empty descriptor where there is nobody, or only another user. Neither blocks.
pshm::Descriptor connect_locally(const std::string& name);
pshm::Descriptor accept_locally(const pshm::Descriptor& listener);

void send_descriptor(const pshm::Descriptor& socket, const pshm::Descriptor& file);
// Empty if the peer hangs up or the time runs out.
pshm::Descriptor receive_descriptor(const pshm::Descriptor& socket, int timeout_ms);

// Hands a job's roster to `nabe status`.
class StatusDesk {
 public:
  StatusDesk();
  // Negative once the program has closed it, or has put another file in its place.
  int fd() const;
  void serve(const pshm::Descriptor& roster) const;

  // The roster of each of this user's jobs that answers.
  static std::vector<pshm::Descriptor> visit_all();

 private:
  pshm::Descriptor listener_;
  uint64_t cookie_;
};

}  // namespace nabe
