#include "core/launch/host/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <set>
#include <sstream>
#include <system_error>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/host/host_state.h"

namespace nabe {
namespace {

using pshm::Descriptor;

struct Address {
  explicit Address(const std::string& name)
      : size(offsetof(sockaddr_un, sun_path) + 1 +
             name.copy(local.sun_path + 1, sizeof local.sun_path - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&local); }

  sockaddr_un local = {AF_UNIX, {}};
  socklen_t size;
};

// One byte, with room for descriptors.
struct Envelope {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(3 * sizeof(int))> control = {};
  msghdr message = {nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

Descriptor new_socket(int flags = SOCK_NONBLOCK) {
  return Descriptor::keep(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0), "socket");
}

bool same_user(const Descriptor& socket) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

// The kernel's number for a socket, never used again; zero for any other file.
uint64_t cookie_of(const Descriptor& socket) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(socket.get(), SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

std::string status_prefix() { return format_text("nabe-status/%u/", geteuid()); }

}  // namespace

Descriptor listen_locally(const std::string& name) {
  Descriptor listener = new_socket();
  const Address address(name);
  if (bind(listener.get(), address.get(), address.size) != 0 ||
      listen(listener.get(), kMaxRanksPerHost) != 0) {
    throw std::system_error(errno, std::generic_category(), "listening on a Unix socket");
  }
  return listener;
}

Descriptor connect_locally(const std::string& name, bool waits) {
  Descriptor socket = new_socket(waits ? 0 : SOCK_NONBLOCK);
  const Address address(name);
  if (TEMP_FAILURE_RETRY(connect(socket.get(), address.get(), address.size)) != 0) return {};
  if (same_user(socket)) return socket;
  errno = EACCES;
  return {};
}

Descriptor accept_locally(const Descriptor& listener) {
  for (;;) {
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket || same_user(socket)) return socket;
  }
}

bool await_input(const Descriptor& socket, int timeout_ms) {
  pollfd readable = {socket.get(), POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) > 0;
}

bool send_descriptors(const Descriptor& socket, std::span<const int> files) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(files.size_bytes());
  std::ranges::copy(files, reinterpret_cast<int*>(CMSG_DATA(header)));
  envelope.message.msg_controllen = CMSG_SPACE(files.size_bytes());
  return sendmsg(socket.get(), &envelope.message, MSG_NOSIGNAL) > 0;
}

std::optional<std::vector<Descriptor>> receive_descriptors(const Descriptor& socket,
                                                           int timeout_ms) {
  Envelope envelope;
  if (!await_input(socket, timeout_ms) ||
      recvmsg(socket.get(), &envelope.message, MSG_CMSG_CLOEXEC) <= 0) {
    return std::nullopt;
  }
  std::vector<Descriptor> files;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message)) {
    for (const int number : std::span(reinterpret_cast<const int*>(CMSG_DATA(header)),
                                      (header->cmsg_len - CMSG_LEN(0)) / sizeof(int))) {
      files.push_back(Descriptor::keep(number, "recvmsg"));
    }
  }
  if (envelope.message.msg_flags & MSG_CTRUNC)
    throw std::system_error(EMFILE, std::generic_category(), "recvmsg (see ulimit -n)");
  return files;
}

StatusServer::StatusServer()
    : listener_(listen_locally(status_prefix() + format_text("%" PRIx64, random_secret()[0]))),
      cookie_(cookie_of(listener_)) {}

int StatusServer::fd() const { return cookie_of(listener_) == cookie_ ? listener_.get() : -1; }

void StatusServer::serve(const Descriptor& host_state) const {
  if (fd() < 0) return;
  while (const Descriptor visitor = accept_locally(listener_))
    send_descriptors(visitor, std::array{host_state.get()});
}

std::vector<Descriptor> StatusServer::visit_all() {
  std::set<std::string> names;
  std::istringstream words(read_file("/proc/net/unix"));
  for (std::string word; words >> word;) {
    if (word.starts_with("@" + status_prefix())) names.insert(word.substr(1));
  }
  std::vector<Descriptor> host_states;
  for (const std::string& name : names) {
    const Descriptor socket = connect_locally(name);
    if (!socket) continue;
    if (auto files = receive_descriptors(socket, 1000))
      std::ranges::move(*files, std::back_inserter(host_states));
  }
  return host_states;
}

}  // namespace nabe
