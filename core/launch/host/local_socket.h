// Abstract Unix sockets, which pass descriptors and leave no file behind.
// Both ends talk only to processes of their own user.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pshm/region.h"

namespace nabe {

// Throws std::system_error.
pshm::Descriptor listen_locally(const std::string& name);
// Gives an empty descriptor on failure, with errno set: EACCES for another user's socket, and
// EAGAIN if its queue is full and `waits` is false.
pshm::Descriptor connect_locally(const std::string& name, bool waits = false);
// Gives an empty descriptor if nobody waits.
pshm::Descriptor accept_locally(const pshm::Descriptor& listener);

inline constexpr int kNoTimeout = -1;
// Returns false if the time runs out.
bool await_input(const pshm::Descriptor& socket, int timeout_ms);

// Up to three, all or none; returns whether they went.
bool send_descriptors(const pshm::Descriptor& socket, std::span<const int> files);
// Nothing if the peer hangs up or the time runs out. Throws if this process has no room for them.
std::optional<std::vector<pshm::Descriptor>> receive_descriptors(const pshm::Descriptor& socket,
                                                                 int timeout_ms);

// Hands a job's host state to `nabe status`.
class StatusServer {
 public:
  StatusServer();
  // Negative once the program has closed it, or has put another file in its place.
  int fd() const;
  void serve(const pshm::Descriptor& host_state) const;

  // The host state of each of this user's jobs that answers.
  static std::vector<pshm::Descriptor> visit_all();

 private:
  pshm::Descriptor listener_;
  uint64_t cookie_;
};

}  // namespace nabe
