#include "core/job/lifeline.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "core/config/machine.h"
#include "core/config/quantity.h"
#include "core/job/fail.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using pshm::Descriptor;

constexpr uint32_t kFanOut = 8;
constexpr size_t kMostStrangers = 64;
constexpr auto kConnectTime = 8000ms;

std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> resolve(const char* host, const char* port) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_PASSIVE;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host, port, &hints, &found)) {
    throw std::runtime_error(
        format_text("cannot look up %s: %s", host ? host : "this host", gai_strerror(error)));
  }
  return {found, freeaddrinfo};
}

// Accepted sockets inherit the options.
Descriptor new_socket(int family, std::chrono::milliseconds timeout) {
  Descriptor line =
      Descriptor::keep(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket");
  const auto set = [&](int level, int option, int value) {
    setsockopt(line.get(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  // The probes come a second apart, and ending the job takes a moment.
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(std::max(timeout - 2000ms, 1500ms).count()));
  return line;
}

int connect_within(const Descriptor& line, const addrinfo& to, std::chrono::milliseconds time) {
  if (::connect(line.get(), to.ai_addr, to.ai_addrlen) != 0 && errno != EINPROGRESS) return errno;
  pollfd writable = {line.get(), POLLOUT, 0};
  if (TEMP_FAILURE_RETRY(poll(&writable, 1, static_cast<int>(time.count()))) <= 0) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(line.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

std::optional<Notice> parse_notice(std::span<const std::byte> bytes, const Secret& secret,
                                   Rank ranks) {
  Notice notice;
  if (bytes.size() != sizeof notice) return std::nullopt;
  std::memcpy(&notice, bytes.data(), sizeof notice);
  const Census& census = notice.census;
  for (const Rank rank : {census.departed, census.present, census.greeting}) {
    if (rank != kNoRank && rank >= ranks) return std::nullopt;
  }
  if (notice.secret != secret || notice.from >= ranks || notice.status > 255) return std::nullopt;
  return notice;
}

Lifeline::Lifeline(const Roster& roster, const Partition& neighborhoods, const std::string& ip,
                   std::chrono::milliseconds timeout)
    : roster_(roster), neighborhoods_(neighborhoods), timeout_(timeout) {
  const auto local = resolve(ip.empty() ? nullptr : ip.c_str(), "0");
  listener_ = new_socket(local->ai_family, timeout);
  sockaddr_storage bound = {};
  socklen_t size = sizeof bound;
  auto* name = reinterpret_cast<sockaddr*>(&bound);
  if (bind(listener_.get(), local->ai_addr, local->ai_addrlen) != 0 ||
      listen(listener_.get(), kMostStrangers) != 0 ||
      getsockname(listener_.get(), name, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "listening on " + ip);
  }
  getnameinfo(name, size, nullptr, 0, address_.port.bytes.data(), address_.port.bytes.size(),
              NI_NUMERICSERV);
  address_.host = FixedText<128>(ip.empty() ? host_name() : ip);
  address_.name = FixedText<72>(host_name());
}

void Lifeline::connect(const std::function<Address(Rank)>& address_of) {
  const uint32_t me = neighborhoods_.my_part();
  const auto line_to = [&](uint32_t part) {
    Line line;
    line.rank = line.census.present = line.census.greeting = neighborhoods_.part(part)[0];
    const Address address = address_of(line.rank);
    line.name = format_text("rank %u on %s (%s)", line.rank, address.name.str().c_str(),
                            address.host.str().c_str());
    return line;
  };
  for (size_t child = me * kFanOut + 1;
       child <= (me + 1) * kFanOut && child < neighborhoods_.parts(); ++child) {
    children_.push_back(line_to(child));
  }
  if (me == 0) return;

  Line& parent = parent_.emplace(line_to((me - 1) / kFanOut));
  const Address address = address_of(parent.rank);
  const auto found = resolve(address.host.str().c_str(), address.port.str().c_str());
  int error = 0;
  for (const addrinfo* to = found.get(); to; to = to->ai_next) {
    parent.socket = new_socket(to->ai_family, timeout_);
    error = connect_within(parent.socket, *to, std::min(kConnectTime, timeout_));
    // Until it has heard a notice, the parent cannot tell a cut line from one that is yet to come.
    if (error == 0) return tell(parent, take_census(roster_));
  }
  throw std::runtime_error(format_text("cannot reach %s at port %s: %s", parent.name.c_str(),
                                       address.port.str().c_str(), strerror(error)));
}

void Lifeline::add_descriptors(std::vector<pollfd>& set) const {
  set.push_back({listener_.get(), POLLIN, 0});
  if (parent_) set.push_back({parent_->socket.get(), POLLIN, 0});
  for (const Line& line : children_) set.push_back({line.socket.get(), POLLIN, 0});
  for (const Line& line : strangers_) set.push_back({line.socket.get(), POLLIN, 0});
}

void Lifeline::attend(const Census& local) {
  if (listener_) admit_children();
  subtree_ = local;
  for (Line& child : children_) {
    listen_to(child);
    subtree_.add(child.census);
  }
  if (parent_) {
    listen_to(*parent_);
    tell(*parent_, subtree_);
  } else {
    finished_ |= subtree_.present == kNoRank;
  }
  const Census& whole = parent_ ? parent_->census : subtree_;
  announce(whole, roster_);
  // Saying no more keeps the lines quiet, so that none fills, and times out, while its other end is
  // stopped.
  for (Line& child : children_) {
    tell(child, {.departed = roster_.departed(), .greeting = roster_.all_greeted() ? kNoRank : 0});
  }
  if (finished_) roster_.finish();
}

void Lifeline::admit_children() {
  for (int fd = 0; (fd = accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
    if (strangers_.size() == kMostStrangers) strangers_.erase(strangers_.begin());
    strangers_.emplace_back().socket = Descriptor::keep(fd, "accept");
  }
  const auto missing = [](const Line& child) { return !child.sent && !child.socket; };
  for (Line& stranger : strangers_) {
    int error = 0;
    const std::optional<Notice> notice = receive(stranger, error);
    if (!notice && error == EAGAIN) continue;
    const auto child = std::ranges::find(children_, notice ? notice->from : kNoRank, &Line::rank);
    if (notice && child != children_.end() && missing(*child)) {
      std::swap(child->socket, stranger.socket);
      heed(*child, *notice);
    }
    stranger.socket = {};
  }
  std::erase_if(strangers_, [](const Line& stranger) { return !stranger.socket; });

  const auto absent = std::ranges::find_if(children_, missing);
  if (!children_due_) children_late_ = Stopwatch();
  if (absent != children_.end() && children_late_.elapsed() < kConnectTime) return;
  if (absent != children_.end()) lose(*absent, "it did not connect");
  listener_ = {};
  strangers_.clear();
}

std::optional<Notice> Lifeline::receive(Line& line, int& error) const {
  std::array<std::byte, sizeof(Notice)> bytes;
  while (line.unread.size() < bytes.size()) {
    const ssize_t size =
        recv(line.socket.get(), bytes.data(), bytes.size() - line.unread.size(), 0);
    if (size <= 0) {
      error = size == 0 ? ECONNRESET : errno;
      return std::nullopt;
    }
    line.unread.insert(line.unread.end(), bytes.begin(), bytes.begin() + size);
  }
  error = EPROTO;
  return parse_notice(std::exchange(line.unread, {}), roster_.facts().secret,
                      roster_.facts().job_size);
}

void Lifeline::heed(Line& line, const Notice& notice) {
  line.census = notice.census;
  finished_ |= notice.finished != 0;
  if (notice.decided) {
    roster_.decide({static_cast<int>(notice.status), notice.urgent != 0}, notice.from);
  }
}

void Lifeline::listen_to(Line& line) {
  if (!line.socket) return;
  int error = 0;
  while (const std::optional<Notice> notice = receive(line, error)) heed(line, *notice);
  if (error == ECONNRESET) {
    lose(line, "its process has ended");
  } else if (error == EBADF || error == ENOTSOCK) {
    lose(line, "the program closed the network's descriptors");
  } else if (error != EAGAIN) {
    lose(line, format_text("%s (NABE_NETWORK_TIMEOUT is %g s)", strerror(error),
                           std::chrono::duration<double>(timeout_).count()));
  }
}

void Lifeline::lose(Line& line, const std::string& why) {
  line.socket = {};
  // A parent that has finished may hang up before its last notice is read.
  finished_ |= parent_ && &line == &*parent_ && subtree_.present == kNoRank;
  if (!finished_ && roster_.decide({1, true}, line.rank)) {
    warn(nullptr, "lost " + line.name + ": " + why);
  }
}

void Lifeline::tell(Line& line, const Census& census) {
  const std::optional<Verdict> verdict = roster_.verdict();
  const Notice notice = {roster_.facts().secret,
                         neighborhoods_.mates()[0],
                         census,
                         verdict.has_value(),
                         static_cast<uint32_t>(verdict.value_or(Verdict{}).status),
                         verdict.value_or(Verdict{}).urgent,
                         finished_};
  if (!line.socket || line.sent == notice) return;
  if (send(line.socket.get(), &notice, sizeof notice, MSG_NOSIGNAL) == sizeof notice) {
    line.sent = notice;
  }
}

}  // namespace nabe
