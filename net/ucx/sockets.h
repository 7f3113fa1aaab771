// Finds UCX a free port, which it would itself look for without end in a range that is used up.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

#include "net/host/ip_address.h"

namespace nabe::net::ucx {

int family_of(const std::string& ip);
// Such as "10.0.0.1:4000" or "[fd00::1]:4000".
std::string socket_name(const std::string& ip, uint16_t port);

// Returns `port` if it can be listened on just now, and else zero. For zero the kernel chooses.
uint16_t free_port(const std::string& ip, uint16_t port);

}  // namespace nabe::net::ucx
