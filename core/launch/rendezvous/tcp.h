// TCP between neighborhoods' first ranks. No socket blocks, and the kernels keep each connection
// alive, so one fails when its host is silent but not when its process is busy or stopped.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/base/network_limits.h"
#include "pshm/region.h"

namespace nabe::tcp {

// How long the other host may be silent.
using Timeout = std::chrono::milliseconds;

// Sets `port`. Gives no descriptor if the address cannot be used yet, as a new IPv6 one cannot, and
// throws on other failures.
pshm::Descriptor listen(const IpAddress& ip, PortRange range, Timeout timeout, uint16_t& port);
// Starts to connect. Gives no descriptor, and sets errno, if that fails at once.
pshm::Descriptor connect(const IpAddress& ip, uint16_t port, Timeout timeout);

// A message as it travels, after its length.
std::string frame(const std::string& message);
// Each waits for as long as the connection lasts. On failure, errno is set.
bool send(const pshm::Descriptor& socket, const std::string& bytes);
std::optional<std::string> receive_frame(const pshm::Descriptor& socket);

}  // namespace nabe::tcp
