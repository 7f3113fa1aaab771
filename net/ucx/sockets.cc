#include "net/ucx/sockets.h"

#include <netdb.h>
#include <unistd.h>

#include <memory>
#include <system_error>

namespace nabe::net::ucx {

int family_of(const std::string& ip) {
  return ip.find(':') == std::string::npos ? AF_INET : AF_INET6;
}

std::string socket_name(const std::string& ip, uint16_t port) {
  return (family_of(ip) == AF_INET ? ip : "[" + ip + "]") + ":" + std::to_string(port);
}

uint16_t free_port(const std::string& ip, uint16_t port) {
  addrinfo hints{}, *found = nullptr;
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  if (const int error = getaddrinfo(ip.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error(ip + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  const int probe = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  const bool free = probe >= 0 && bind(probe, address->ai_addr, address->ai_addrlen) == 0 &&
                    getsockname(probe, reinterpret_cast<sockaddr*>(&bound), &size) == 0;
  const int error = errno;
  if (probe >= 0) close(probe);
  if (free || error == EADDRINUSE) return IpAddress(&bound, size).port();
  throw std::system_error(error, std::generic_category(), "listening at " + socket_name(ip, port));
}

}  // namespace nabe::net::ucx
