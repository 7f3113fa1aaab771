#include "net/pmi/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace nabe::net::pmi {
namespace {

ino_t socket_inode(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool poll_for(int descriptor, short events, int milliseconds) {
  pollfd wish = {descriptor, events, 0};
  return TEMP_FAILURE_RETRY(poll(&wish, 1, milliseconds)) != 0;
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor), inode_(socket_inode(descriptor)) {
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "no socket for PMI; see ulimit -n");
  }
}

Socket::Socket(Socket&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), inode_(other.inode_) {}

Socket::~Socket() {
  if (socket_inode(descriptor_) == inode_ && descriptor_ >= 0) close(descriptor_);
}

void Socket::require_intact() const {
  if (socket_inode(descriptor_) == inode_) return;
  throw std::runtime_error("the program closed descriptor " + std::to_string(descriptor_) +
                           ", which led to the launcher");
}

void Socket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    require_intact();
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EAGAIN || errno == EINTR) {
      poll_for(descriptor_, POLLOUT, -1);
    } else {
      return;  // the other end has closed, which the next receive() reports
    }
  }
}

bool Socket::receive(std::string& bytes) const {
  require_intact();
  std::array<char, 4096> buffer;
  const ssize_t size = recv(descriptor_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size > 0) bytes.append(buffer.data(), size);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

bool Socket::await(int milliseconds) const {
  require_intact();
  return poll_for(descriptor_, POLLIN, milliseconds);
}

}  // namespace nabe::net::pmi
