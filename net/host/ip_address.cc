#include "net/host/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace nabe::net {

IpAddress::IpAddress(const void* socket_address, size_t size) {
  if (socket_address) std::memcpy(&storage_, socket_address, std::min(size, sizeof storage_));
  if ((family() != AF_INET && family() != AF_INET6) || size < this->size()) storage_ = {};
}

bool IpAddress::operator==(const IpAddress& other) const {
  return port() == other.port() && host() == other.host();
}

bool IpAddress::loopback() const {
  if (family() == AF_INET) return ntohl(storage_.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return family() == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&storage_.v6.sin6_addr);
}

bool IpAddress::link_local() const {
  if (family() == AF_INET) return ntohl(storage_.v4.sin_addr.s_addr) >> 16 == (169 << 8 | 254);
  return family() == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&storage_.v6.sin6_addr);
}

std::string IpAddress::host() const {
  char text[INET6_ADDRSTRLEN] = {};
  if (family() == AF_INET) inet_ntop(AF_INET, &storage_.v4.sin_addr, text, sizeof text);
  if (family() == AF_INET6) inet_ntop(AF_INET6, &storage_.v6.sin6_addr, text, sizeof text);
  return text;
}

std::string IpAddress::text() const {
  return (family() == AF_INET6 ? "[" + host() + "]" : host()) + ":" + std::to_string(port());
}

void IpAddress::set_port(uint16_t port) {
  (family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port) = htons(port);
}

uint16_t IpAddress::port() const {
  return ntohs(family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port);
}

}  // namespace nabe::net
