#include "net/fabric/probe.h"

#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace nabe::net::fabric {
namespace {

// Longer than an ordinary connection takes to form, so that most stalls cost no socket.
constexpr std::chrono::milliseconds kBetweenLooks{100};
// A host that answers nothing for this long is gone. It allows for three lost SYNs.
constexpr int kSilenceMilliseconds = 10'000;

// Other errors, such as running out of ports, say nothing of the peer.
int if_conclusive(int error) {
  const bool conclusive = error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH ||
                          error == EHOSTDOWN || error == ETIMEDOUT || error == EACCES ||
                          error == EPERM;
  return conclusive ? error : 0;
}

}  // namespace

Probe::Probe(const IpAddress& peer) : peer_(peer), next_look_(Clock::now() + kBetweenLooks) {}

Probe::~Probe() { hang_up(); }

int Probe::verdict() {
  const Clock::time_point now = Clock::now();
  if (verdict_ != 0 || now < next_look_) return verdict_;
  next_look_ = now + kBetweenLooks;
  const int error = socket_ < 0 ? dial() : listen_for_failure();
  if (error != 0) hang_up();
  // With no descriptor to spare, the provider cannot connect either.
  verdict_ = error == EMFILE ? error : if_conclusive(error);
  return verdict_;
}

int Probe::dial() {
  socket_ = socket(peer_.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket_ < 0) return errno;
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket_, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kSilenceMilliseconds);
  return connect(socket_, peer_.data(), peer_.size()) == 0 || errno == EINPROGRESS ? 0 : errno;
}

int Probe::listen_for_failure() {
  char byte = 0;
  const ssize_t result = recv(socket_, &byte, 1, 0);
  if (result >= 0) return ECONNRESET;
  return errno == EAGAIN ? 0 : errno;
}

void Probe::hang_up() {
  if (socket_ >= 0) close(socket_);
  socket_ = -1;
}

}  // namespace nabe::net::fabric
