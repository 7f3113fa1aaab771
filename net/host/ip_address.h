// An IPv4 or IPv6 address with its port, as the providers that run over IP name their endpoints.
// Any other kind of address is held as "none", which is false.
#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace nabe::net {

class IpAddress {
 public:
  IpAddress() = default;
  IpAddress(const void* socket_address, size_t size);

  explicit operator bool() const { return family() != AF_UNSPEC; }
  bool operator==(const IpAddress& other) const;

  int family() const { return storage_.any.sa_family; }
  const sockaddr* data() const { return &storage_.any; }
  socklen_t size() const { return family() == AF_INET ? sizeof storage_.v4 : sizeof storage_.v6; }
  bool loopback() const;
  bool link_local() const;
  std::string host() const;
  std::string text() const;
  uint16_t port() const;
  void set_port(uint16_t port);

 private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

}  // namespace nabe::net
