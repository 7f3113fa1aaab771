// NABE_FABRIC_FORCE: switches that take the paths real hardware needs on a provider that needs
// none. All but `device` only add demands, so what is correct when forced is correct when not.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nabe::net::fabric {

// The least that the table lets a packet be.
inline constexpr size_t kSmallestMessage = 256;

struct Force {
  // Throws on a word that it does not know.
  static Force from_environment();

  bool mr_local = false;
  bool mr_endpoint = false;
  bool virt_addr = false;
  bool eagain = false;
  bool no_wait_fd = false;
  bool device = false;  // a provider's own copies stand in for a card that reaches the GPU
  size_t max_msg = SIZE_MAX;
};

}  // namespace nabe::net::fabric
