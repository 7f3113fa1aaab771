#include "net/host/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace nabe::net {
namespace {

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

// In ascending order.
template <class Visit>
void each_descriptor(Visit visit) {
  const std::unique_ptr<DIR, CloseFolder> folder(opendir("/proc/self/fd"));
  if (!folder) return;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') visit(std::atoi(entry->d_name));
  }
}

// Visits the descriptors that an exec would keep.
template <class Visit>
void each_inheritable(Visit visit) {
  each_descriptor([&](int descriptor) {
    if (fcntl(descriptor, F_GETFD) == 0) visit(descriptor);
  });
}

// Zero for anything but a socket.
ino_t socket_behind(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

IpAddress end_of(int descriptor, decltype(getsockname) query) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (query(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0) return {};
  return {&address, size};
}

}  // namespace

NewDescriptors::NewDescriptors() {
  each_inheritable([&](int descriptor) { before_.push_back(descriptor); });
}

NewDescriptors::~NewDescriptors() {
  each_inheritable([&](int descriptor) {
    struct stat status{};
    if (std::ranges::binary_search(before_, descriptor) || fstat(descriptor, &status) != 0) return;
    // Epoll and event descriptors have no file type.
    const bool is_bell = S_ISFIFO(status.st_mode) && (fcntl(descriptor, F_GETFL) & O_NONBLOCK);
    if (S_ISSOCK(status.st_mode) || (status.st_mode & S_IFMT) == 0 || is_bell) {
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
  });
}

void ForgottenSockets::note(const IpAddress& own) {
  each_descriptor([&](int descriptor) {
    const ino_t socket = socket_behind(descriptor);
    if (socket != 0 && end_of(descriptor, getsockname) == own) {
      sockets_.emplace_back(descriptor, socket);
    }
  });
}

ForgottenSockets::~ForgottenSockets() {
  for (const auto& [descriptor, socket] : sockets_) {
    if (socket_behind(descriptor) == socket) close(descriptor);
  }
}

void adopt_connections(const std::string& own, const std::set<std::string>& peers) {
  constexpr std::string_view kUnpaced = "reno";  // every kernel has it, and lets any user choose it
  each_inheritable([&](int descriptor) {
    const IpAddress near = end_of(descriptor, getsockname);
    if (near.text() != own && !peers.contains(end_of(descriptor, getpeername).text())) return;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    if (near.loopback())
      setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, kUnpaced.data(), kUnpaced.size());
  });
}

}  // namespace nabe::net
