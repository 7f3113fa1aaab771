#include "core/launch/rendezvous/leader_server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/base/machine.h"
#include "core/base/threads.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {
namespace {

using pshm::Descriptor;

// More wait in the kernel's queue.
constexpr size_t kMostCallers = 64;
constexpr auto kLongestCall = std::chrono::seconds(5);

}  // namespace

std::optional<LeaderRequest> parse_leader_request(std::string_view bytes, const Secret& secret) {
  LeaderRequest request = {};
  if (bytes.size() != sizeof request) return std::nullopt;
  unpack_record(bytes, request);
  if (request.secret != secret || request.kind > LeaderRequest::kAddresses) return std::nullopt;
  return request;
}

LeaderServer::LeaderServer(Rank rank, const std::vector<HostAddress>& addresses,
                           const Secret& secret, const Settings& settings)
    : secret_(secret),
      contact_{rank, random_secret()[0], host_name(), {}},
      bell_(Descriptor::keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  for (HostAddress address : addresses) {
    if (listeners_.contains(address.ip)) continue;
    Descriptor listener =
        tcp::listen(address.ip, settings.ports, settings.network_timeout, address.port);
    if (!listener) continue;
    listeners_[address.ip] = std::move(listener);
    contact_.addresses.push_back(address);
  }
  if (listeners_.empty()) {
    throw std::runtime_error("cannot listen at " + addresses[0].ip.text() + " on " + contact_.host +
                             "; is its interface up?");
  }
  thread_ = start_stoppable_thread("leader", std::bind_front(&LeaderServer::serve, this));
}

Descriptor LeaderServer::take_child(Rank child, Clock::duration wait) {
  std::unique_lock lock(mutex_);
  child_came_.wait_until(lock, std::chrono::system_clock::now() + wait,
                         [&] { return children_.contains(child); });
  auto entry = children_.extract(child);
  return entry ? std::move(entry.mapped()) : Descriptor();
}

void LeaderServer::listen_only_at(const IpAddress& ip) {
  const std::lock_guard lock(mutex_);
  std::erase_if(listeners_, [&](const auto& listener) { return listener.first != ip; });
  eventfd_write(bell_.get(), 1);  // a socket stays open while it is polled
}

void LeaderServer::offer_addresses(const std::string& addresses) {
  const std::lock_guard lock(mutex_);
  addresses_ = tcp::frame(addresses);
}

void LeaderServer::serve(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(bell_.get(), 1); });
  while (!stop.stop_requested()) {
    std::vector<pollfd> set = {{bell_.get(), POLLIN, 0}};
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [ip, listener] : listeners_) admit(listener);
      std::erase_if(callers_, [this](Caller& caller) { return !attend(caller); });
      for (const auto& [ip, listener] : listeners_) {
        if (callers_.size() < kMostCallers) set.push_back({listener.get(), POLLIN, 0});
      }
    }
    for (const Caller& caller : callers_)
      set.push_back({caller.line.get(), caller.unsent.empty() ? short{POLLIN} : short{POLLOUT}, 0});
    poll(set.data(), set.size(), callers_.empty() ? -1 : 200);
    // If the program has closed the descriptors, the network's own thread says so.
    if (eventfd_t rings = 0; set[0].revents != 0 && eventfd_read(bell_.get(), &rings) != 0) return;
  }
}

void LeaderServer::admit(const Descriptor& listener) {
  while (callers_.size() < kMostCallers) {
    const int number = accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (number < 0 && (errno != EMFILE || !callers_.empty())) return;
    callers_.push_back({Descriptor::keep(number, "accept"), pack_record(contact_.greeting)});
  }
}

bool LeaderServer::attend(Caller& caller) {
  const int line = caller.line.get();
  if (caller.request.size() < sizeof(LeaderRequest)) {
    std::array<char, sizeof(LeaderRequest)> bytes;
    const ssize_t size = recv(line, bytes.data(), bytes.size() - caller.request.size(), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN)) return false;
    caller.request.append(bytes.data(), std::max<ssize_t>(size, 0));
    if (caller.request.size() == sizeof(LeaderRequest)) {
      const std::optional<LeaderRequest> request = parse_leader_request(caller.request, secret_);
      if (!request) return false;
      if (request->kind == LeaderRequest::kJoinTree) {
        if (tcp::send(caller.line, tcp::frame({})))
          children_[request->from] = std::move(caller.line);
        child_came_.notify_all();
        return false;
      }
      caller.unsent += addresses_;
    }
  }
  const ssize_t sent = send(line, caller.unsent.data(), caller.unsent.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return false;
  caller.unsent.erase(0, std::max<ssize_t>(sent, 0));
  const bool answered = caller.unsent.empty() && caller.request.size() == sizeof(LeaderRequest);
  return !answered && caller.age.elapsed() < kLongestCall;
}

}  // namespace nabe
