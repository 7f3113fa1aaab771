#include "core/launch/rendezvous/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe::tcp {
namespace {

using namespace std::chrono_literals;
using pshm::Descriptor;

union SocketAddress {
  SocketAddress(const IpAddress& ip, uint16_t port) : v6{} {
    if (ip.is_v4()) {
      v4 = {AF_INET, htons(port), {}, {}};
      std::memcpy(&v4.sin_addr, &ip.bytes[ip.bytes.size() - sizeof v4.sin_addr],
                  sizeof v4.sin_addr);
    } else {
      v6 = {AF_INET6, htons(port), 0, {}, 0};
      std::ranges::copy(ip.bytes, v6.sin6_addr.s6_addr);
    }
  }

  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

// Accepted sockets inherit the options.
Descriptor new_socket(const IpAddress& ip, Timeout timeout) {
  const int number =
      socket(ip.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (number < 0 && errno == EAFNOSUPPORT) return {};
  Descriptor line = Descriptor::keep(number, "socket");
  const auto set = [&](int level, int option, int value) {
    setsockopt(line.get(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  // The probes come a second apart, and ending the job takes a moment.
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(std::max(timeout - 2000ms, 1500ms).count()));
  return line;
}

// Repeats `call`, which moves some of the bytes from an offset on, until all have moved.
template <class Call>
bool move_all(const Descriptor& socket, short event, size_t size, Call call) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = call(done);
    if (moved == 0) errno = ECONNRESET;
    if (moved <= 0 && errno != EAGAIN) return false;
    pollfd ready = {socket.get(), event, 0};
    if (moved < 0) poll(&ready, 1, -1);
    if (moved > 0) done += moved;
  }
  return true;
}

bool receive(const Descriptor& socket, void* bytes, size_t size) {
  return move_all(socket, POLLIN, size, [&](size_t done) {
    return recv(socket.get(), static_cast<char*>(bytes) + done, size - done, 0);
  });
}

}  // namespace

Descriptor listen(const IpAddress& ip, PortRange range, Timeout timeout, uint16_t& port) {
  for (unsigned wanted = range.first; wanted <= range.last; ++wanted) {
    Descriptor listener = new_socket(ip, timeout);
    SocketAddress address(ip, wanted);
    socklen_t size = sizeof address;
    if (bind(listener.get(), &address.any, size) == 0 && ::listen(listener.get(), SOMAXCONN) == 0 &&
        getsockname(listener.get(), &address.any, &size) == 0) {
      port = ntohs(ip.is_v4() ? address.v4.sin_port : address.v6.sin6_port);
      return listener;
    }
    if (errno == EADDRNOTAVAIL) return {};
    if (range.first == 0 || (errno != EADDRINUSE && errno != EACCES))
      throw std::system_error(errno, std::generic_category(), "listening on " + ip.text());
  }
  throw std::runtime_error(format_text("no port in NABE_PORTS (%u-%u) is free at %s on %s",
                                       range.first, range.last, ip.text().c_str(),
                                       host_name().c_str()));
}

Descriptor connect(const IpAddress& ip, uint16_t port, Timeout timeout) {
  Descriptor line = new_socket(ip, timeout);
  const SocketAddress address(ip, port);
  if (!line || (::connect(line.get(), &address.any, sizeof address) != 0 && errno != EINPROGRESS))
    return {};
  return line;
}

std::string frame(const std::string& message) { return pack_record(message); }

bool send(const Descriptor& socket, const std::string& bytes) {
  return move_all(socket, POLLOUT, bytes.size(), [&](size_t done) {
    return ::send(socket.get(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
  });
}

std::optional<std::string> receive_frame(const Descriptor& socket) {
  uint32_t size = 0;
  if (!receive(socket, &size, sizeof size)) return std::nullopt;
  std::string message(size, 0);
  return receive(socket, message.data(), size) ? std::optional(message) : std::nullopt;
}

}  // namespace nabe::tcp
