#include "core/launch/rendezvous/contact.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;

// It allows for three lost SYNs.
constexpr tcp::Timeout kLongestProbe = 10s;
// Once one address has answered: how long a better one is given, which allows for one lost SYN,
// and how long a worse one.
constexpr auto kTimeForBetter = 1300ms;
constexpr auto kTimeForWorse = 200ms;
constexpr uint64_t kJitterMicroseconds = 1000;
// A connection that stays silent is to a leader that is stopped, or else to a stranger.
constexpr auto kLongestSilence = 10min;

// Connections to each of a contact's addresses.
class Call {
 public:
  Call(const Contact& contact, tcp::Timeout timeout) : contact_(&contact) {
    for (const HostAddress& address : contact.addresses) {
      Attempt& attempt = attempts_.emplace_back(tcp::connect(address.ip, address.port, timeout));
      if (!attempt.line) attempt.failure = strerror(errno);
    }
  }

  // Returns whether it is over. A `thorough` call also hears from the addresses after the first.
  bool advance(bool thorough) {
    for (Attempt& attempt : attempts_) {
      if (attempt.pending()) listen_to(attempt);
    }
    const auto answered = std::ranges::find_if(attempts_, &Attempt::answered);
    if (answered == attempts_.end()) {
      since_answer_ = Stopwatch();
      if (std::ranges::none_of(attempts_, &Attempt::pending)) give_up();
      if (contact_->addresses.size() > 1 && since_start_.elapsed() > kLongestSilence) give_up();
      return false;
    }
    const Clock::duration waited = since_answer_.elapsed();
    return !thorough || std::ranges::none_of(attempts_, [&](const Attempt& attempt) {
      const bool promising = &attempt < &*answered || attempt.connected();
      return attempt.pending() && waited < (promising ? kTimeForBetter : kTimeForWorse);
    });
  }

  void add_descriptors(std::vector<pollfd>& set) const {
    for (const Attempt& attempt : attempts_) {
      if (attempt.pending()) set.push_back({attempt.line.get(), POLLIN, 0});
    }
  }

  Probed result() const {
    const uint64_t quickest =
        std::ranges::min_element(attempts_, {}, &Attempt::round_trip)->round_trip();
    Probed probed;
    for (size_t i = 0; i < attempts_.size(); ++i) {
      if (!attempts_[i].answered) probed.failed |= 1U << i;
      if (attempts_[i].round_trip() > 2 * quickest + kJitterMicroseconds) probed.slow |= 1U << i;
    }
    return probed;
  }

  pshm::Descriptor take_line() {
    return std::move(std::ranges::find_if(attempts_, &Attempt::answered)->line);
  }

 private:
  struct Attempt {
    explicit Attempt(pshm::Descriptor socket) : line(std::move(socket)) {}
    bool pending() const { return !answered && failure.empty(); }
    bool connected() const {
      sockaddr_storage peer = {};
      socklen_t size = sizeof peer;
      return getpeername(line.get(), reinterpret_cast<sockaddr*>(&peer), &size) == 0;
    }
    // In microseconds, as the kernel saw it, so that a busy leader makes no difference.
    uint32_t round_trip() const {
      tcp_info info = {};
      socklen_t size = sizeof info;
      getsockopt(line.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
      return answered ? info.tcpi_rtt : UINT32_MAX;
    }

    pshm::Descriptor line;
    bool answered = false;
    std::string failure;
  };

  void listen_to(Attempt& attempt) const {
    uint64_t greeting = 0;
    const ssize_t size = recv(attempt.line.get(), &greeting, sizeof greeting, 0);
    if (size < 0 && errno == EAGAIN) return;
    attempt.answered = size == sizeof greeting && greeting == contact_->greeting;
    if (!attempt.answered)
      attempt.failure = size < 0 ? strerror(errno) : "another process answered";
  }

  [[noreturn]] void give_up() const {
    std::string text =
        format_text("cannot reach %s from %s", contact_->name().c_str(), host_name().c_str());
    for (size_t i = 0; i < attempts_.size(); ++i) {
      const HostAddress& address = contact_->addresses[i];
      text += format_text("%s %s port %u: %s", i == 0 ? "; tried" : ";", address.ip.text().c_str(),
                          address.port,
                          attempts_[i].pending() ? "no answer" : attempts_[i].failure.c_str());
    }
    throw std::runtime_error(text + " (see NABE_INTERFACES, and NABE_PORTS for a firewall)");
  }

  const Contact* contact_;
  std::vector<Attempt> attempts_;
  Stopwatch since_start_;
  Stopwatch since_answer_;
};

void complete(std::span<Call> calls, bool thorough) {
  for (;;) {
    std::vector<pollfd> set;
    for (Call& call : calls) {
      if (!call.advance(thorough)) call.add_descriptors(set);
    }
    if (set.empty()) return;
    poll(set.data(), set.size(), 20);
  }
}

}  // namespace

std::string Contact::name() const {
  const std::string ip = addresses.size() == 1 ? " (" + addresses[0].ip.text() + ")" : "";
  return format_text("rank %u on %s%s", rank, host.c_str(), ip.c_str());
}

std::vector<Probed> probe_leaders(std::span<const Contact> contacts, tcp::Timeout timeout) {
  std::vector<Call> calls;
  for (const Contact& contact : contacts)
    calls.emplace_back(contact, std::min(timeout, kLongestProbe));
  complete(calls, true);
  std::vector<Probed> results(calls.size());
  std::ranges::transform(calls, results.begin(), &Call::result);
  return results;
}

LeaderAnswer ask_leader(const Contact& contact, const LeaderRequest& request,
                        tcp::Timeout timeout) {
  // A leader hangs up on a caller that is slow, as one that was stopped is.
  for (;; std::this_thread::sleep_for(10ms)) {
    Call call(contact, timeout);
    complete({&call, 1}, false);
    pshm::Descriptor line = call.take_line();
    if (!tcp::send(line, pack_record(request))) continue;
    if (std::optional<std::string> message = tcp::receive_frame(line))
      return {std::move(line), std::move(*message)};
  }
}

}  // namespace nabe
