#include "net/ucx/sockets.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <system_error>

namespace nabe::net::ucx {
namespace {

// A port is at the same place in both families' addresses.
uint16_t port_of(const sockaddr_in6& address) { return ntohs(address.sin6_port); }

std::string name_of_end(int descriptor, decltype(getsockname) query) {
  sockaddr_in6 end{};
  socklen_t size = sizeof end;
  if (query(descriptor, reinterpret_cast<sockaddr*>(&end), &size) != 0) return "";
  return socket_name(ip_of(reinterpret_cast<sockaddr&>(end)), port_of(end));
}

}  // namespace

int family_of(const std::string& ip) {
  return ip.find(':') == std::string::npos ? AF_INET : AF_INET6;
}

std::string ip_of(const sockaddr& address) {
  if (address.sa_family != AF_INET && address.sa_family != AF_INET6) return "";
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  char text[NI_MAXHOST] = {};
  getnameinfo(&address, size, text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  return text;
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
  if (free || error == EADDRINUSE) return port_of(bound);
  throw std::system_error(error, std::generic_category(), "listening at " + socket_name(ip, port));
}

std::set<int> inheritable_descriptors() {
  std::set<int> found;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  }
  return found;
}

void adopt_descriptors(const std::set<int>& before) {
  for (const int descriptor : inheritable_descriptors()) {
    struct stat file{};
    if (before.contains(descriptor) || fstat(descriptor, &file) != 0) continue;
    // UCX's sockets and pipes do not block. Epoll, event and timer descriptors have no type.
    const mode_t type = file.st_mode & S_IFMT;
    const bool blocks = (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
    if (type == 0 || ((type == S_IFSOCK || type == S_IFIFO) && !blocks)) {
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
  }
}

void adopt_connections(const std::string& own, const std::set<std::string>& peers) {
  for (const int descriptor : inheritable_descriptors()) {
    if (name_of_end(descriptor, getsockname) == own ||
        peers.contains(name_of_end(descriptor, getpeername))) {
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      if (own.starts_with("127.")) setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    }
  }
}

}  // namespace nabe::net::ucx
