#include "net/pmi/dial.h"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <vector>

#include "net/pmi/text.h"

namespace nabe::net::pmi {
namespace {

pid_t parent_of(pid_t pid) {
  constexpr std::string_view kLabel = "PPid:\t";
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  for (std::string line; getline(status, line);) {
    if (line.starts_with(kLabel)) return to_number(line.substr(kLabel.size())).value_or(0);
  }
  return 0;
}

// This process, and then those that stand between it and the launcher.
std::vector<pid_t> self_and_wrappers(pid_t launcher) {
  std::vector<pid_t> line = {getpid()};
  for (pid_t pid = getppid(); pid != launcher && pid != 0; pid = parent_of(pid)) {
    line.push_back(pid);
  }
  return line;
}

// A launcher hands each task one end of a pair of sockets that it has made itself.
bool is_launchers(int descriptor, const std::vector<pid_t>& wrappers) {
  for (auto* const name_of : {getsockname, getpeername}) {
    sockaddr_un address = {};
    socklen_t size = sizeof address;
    if (name_of(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
        address.sun_family != AF_UNIX || size != sizeof address.sun_family) {
      return false;
    }
  }
  ucred maker = {};
  socklen_t size = sizeof maker;
  return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0 &&
         std::ranges::count(wrappers, maker.pid) == 0;
}

// The kernel allows this to a process that may trace the other. Returns -1, and sets errno.
int copy_from(pid_t pid, int descriptor) {
  const int process = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
  if (process < 0) return -1;
  const int copy = static_cast<int>(syscall(SYS_pidfd_getfd, process, descriptor, 0));
  close(process);
  return copy;
}

Line sharing(int descriptor) { return {Socket(fcntl(descriptor, F_DUPFD_CLOEXEC, 3)), descriptor}; }

std::optional<int> open_connection_to(const addrinfo& server) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = to_number(entry.path().filename().native()).value_or(-1);
    sockaddr_storage peer = {};
    socklen_t size = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
        size == server.ai_addrlen && std::memcmp(&peer, server.ai_addr, size) == 0) {
      return descriptor;
    }
  }
  return std::nullopt;
}

}  // namespace

Line inherited_line(pid_t launcher) {
  const int number = static_cast<int>(number_in_variable("PMI_FD"));
  const std::vector<pid_t> wrappers = self_and_wrappers(launcher);
  if (is_launchers(number, wrappers)) return sharing(number);
  std::string refusal;
  for (size_t i = 1; i < wrappers.size(); ++i) {
    const int copy = copy_from(wrappers[i], number);
    if (is_launchers(copy, wrappers)) return {Socket(copy)};
    if (copy >= 0) {
      close(copy);
    } else if (errno != EBADF) {
      refusal = std::string(" (pidfd_getfd: ") + std::strerror(errno) + ")";
    }
  }
  throw std::runtime_error(
      "descriptor " + std::to_string(number) +
      ", which PMI_FD names, no longer leads to the launcher, and no wrapper's copy can be had" +
      refusal +
      "; a wrapper must leave it open, as Python's subprocess does with close_fds=False, and "
      "MPI_Finalize must not come before Nabe's start");
}

Line dialled_line() {
  const std::string where = variable("PMI_PORT");
  const std::string failure = "cannot connect to PMI_PORT=" + where + ": ";
  const size_t colon = where.rfind(':');
  if (colon == std::string::npos) throw std::runtime_error(failure + "it is not HOST:PORT");
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(where.substr(0, colon).c_str(), where.c_str() + colon + 1, &hints, &first)) {
    throw std::runtime_error(failure + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  // Hydra answers a fence on a rank's newest connection, so a second one would cut the MPI off.
  for (const addrinfo* server = first; server; server = server->ai_next) {
    if (const std::optional<int> open = open_connection_to(*server)) return sharing(*open);
  }
  int error = 0;
  for (const addrinfo* server = first; server; server = server->ai_next) {
    const int descriptor = ::socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 && connect(descriptor, server->ai_addr, server->ai_addrlen) == 0) {
      return {Socket(descriptor)};
    }
    error = errno;
    if (descriptor >= 0) close(descriptor);
  }
  throw std::runtime_error(failure + std::strerror(error));
}

}  // namespace nabe::net::pmi
