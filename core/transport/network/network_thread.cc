// The network transport's own thread, which runs no handlers. While the program polls, it only
// looks in once a millisecond, to send what has been left waiting. Otherwise it sleeps on the
// network, so that peers' reads and writes complete and sleepers are woken.
#include <poll.h>
#include <sys/eventfd.h>

#include "core/base/fail.h"
#include "core/transport/network/network_transport.h"

namespace nabe::network {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 900us;
constexpr auto kLongestPark = 100ms;
// A peer's reads and writes come in series, which the program never hears of. While it sleeps its
// CPU is free, so the network thread stays awake this long for the next.
constexpr auto kAlertTime = 100us;
// For work that no descriptor announces: some looks in a row, then ever longer naps.
constexpr unsigned kQuickLooks = 8;
constexpr auto kShortestNap = 20us;

// Returns whether the network's descriptor is readable.
bool nap(const pshm::Descriptor& bell, int network, std::chrono::nanoseconds time) {
  std::array<pollfd, 2> ready = {{{bell.get(), POLLIN, 0}, {network, POLLIN, 0}}};
  const timespec limit = {0, time.count()};
  ppoll(ready.data(), ready.size(), &limit, nullptr);
  // Another file in the bell's place gives no count, or an absurd one.
  if (eventfd_t rings = 0;
      ready[0].revents != 0 && (eventfd_read(bell.get(), &rings) != 0 || rings - 1 > UINT32_MAX)) {
    fail(nullptr, "the program closed the network's descriptors");
  }
  return ready[1].revents != 0;
}

}  // namespace

void NetworkTransport::wake_thread() {
  parked_ = false;
  eventfd_write(thread_bell_.get(), 1);
}

void NetworkTransport::run_thread(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { wake_thread(); });
  const int network = plugin_.info().wait_fd;
  unsigned empty_looks = 0;
  bool readable = false;
  for (Clock::time_point alert_until; !stop.stop_requested();) {
    // The lock is seldom free while the program polls, and waiting for it would slow the program.
    const bool program_polls = polled_.exchange(false);
    if (program_polls && Clock::now() - kTick / 4 < sender_.oldest()) {
      empty_looks = 0;
      nap(thread_bell_, -1, kTick);
      continue;
    }

    Lock lock(mutex_);
    sender_.flush();
    if (pump() || (std::exchange(readable, false) && std::exchange(transfer_refused_, false))) {
      lock.unlock();
      engine_.ring();
      empty_looks = 0;
    } else if (!program_polls && network >= 0 && !sender_.holds_packets() && plugin_.may_sleep()) {
      parked_ = true;
      lock.unlock();
      readable = false;
      while (!readable && parked_ && Clock::now() < alert_until)
        readable = nap(thread_bell_, network, 0s);
      if (!readable && parked_) readable = nap(thread_bell_, network, kLongestPark);
      if (readable && !polled_ && engine_.has_cpu_to_spare())
        alert_until = Clock::now() + kAlertTime;
      parked_ = false;
      empty_looks = 0;
    } else {
      lock.unlock();
      const auto time = kShortestNap * (std::max(++empty_looks, kQuickLooks) - kQuickLooks);
      nap(thread_bell_, -1, program_polls ? kTick : std::min(time, kTick));
    }
  }
}

}  // namespace nabe::network
