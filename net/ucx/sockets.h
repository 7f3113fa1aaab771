// What UCX leaves undone for its sockets: finding a free port without looping for ever, and marking
// descriptors close-on-exec. A child that kept a rank's sockets open would hide the rank's death.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <set>
#include <string>

namespace nabe::net::ucx {

int family_of(const std::string& ip);
// Numeric; empty if the address is not one of IP.
std::string ip_of(const sockaddr& address);
// Such as "10.0.0.1:4000" or "[fd00::1]:4000".
std::string socket_name(const std::string& ip, uint16_t port);

// Returns `port` if it can be listened on just now, and else zero. For zero the kernel chooses.
uint16_t free_port(const std::string& ip, uint16_t port);

// The descriptors that an exec would keep.
std::set<int> inheritable_descriptors();
// Marks those that are not in `before`, if they are of the kinds that UCX opens.
void adopt_descriptors(const std::set<int>& before);
// Marks the sockets that are bound to `own` or connected to one of `peers`. On loopback it gives
// them Reno congestion control, because BBR's pacing halves their speed.
void adopt_connections(const std::string& own, const std::set<std::string>& peers);

}  // namespace nabe::net::ucx
