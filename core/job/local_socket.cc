#include "core/job/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cinttypes>
#include <cstring>
#include <set>
#include <sstream>
#include <system_error>

#include "core/config/machine.h"
#include "core/config/quantity.h"
#include "core/job/roster.h"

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

// One byte, with room for one descriptor.
struct Envelope {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr message = {nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

Descriptor new_socket() {
  return Descriptor::keep(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                          "socket");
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

Descriptor connect_locally(const std::string& name) {
  Descriptor socket = new_socket();
  const Address address(name);
  if (connect(socket.get(), address.get(), address.size) != 0 || !same_user(socket)) return {};
  return socket;
}

Descriptor accept_locally(const Descriptor& listener) {
  for (;;) {
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket || same_user(socket)) return socket;
  }
}

void send_descriptor(const Descriptor& socket, const Descriptor& file) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = file.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  sendmsg(socket.get(), &envelope.message, MSG_NOSIGNAL);
}

Descriptor receive_descriptor(const Descriptor& socket, int timeout_ms) {
  pollfd readable = {socket.get(), POLLIN, 0};
  TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms));
  Envelope envelope;
  if (recvmsg(socket.get(), &envelope.message, MSG_CMSG_CLOEXEC) <= 0) return {};
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (!header || header->cmsg_type != SCM_RIGHTS) return {};
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor::keep(number, "recvmsg");
}

StatusDesk::StatusDesk()
    : listener_(listen_locally(status_prefix() + format_text("%" PRIx64, random_secret()[0]))),
      cookie_(cookie_of(listener_)) {}

int StatusDesk::fd() const { return cookie_of(listener_) == cookie_ ? listener_.get() : -1; }

void StatusDesk::serve(const Descriptor& roster) const {
  if (fd() < 0) return;
  while (const Descriptor visitor = accept_locally(listener_)) send_descriptor(visitor, roster);
}

std::vector<Descriptor> StatusDesk::visit_all() {
  std::set<std::string> names;
  std::istringstream words(read_file("/proc/net/unix"));
  for (std::string word; words >> word;) {
    if (word.starts_with("@" + status_prefix())) names.insert(word.substr(1));
  }
  std::vector<Descriptor> rosters;
  for (const std::string& name : names) {
    const Descriptor socket = connect_locally(name);
    if (!socket) continue;
    if (Descriptor roster = receive_descriptor(socket, 1000)) rosters.push_back(std::move(roster));
  }
  return rosters;
}

}  // namespace nabe
