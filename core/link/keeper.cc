// The link's own thread, which runs no handlers. While the program polls, it only looks in once a
// millisecond, to send what has been left waiting. Otherwise it sleeps on the network, so that
// peers' reads and writes complete and sleepers are woken.
#include <poll.h>
#include <sys/eventfd.h>

#include "core/job/fail.h"
#include "core/link/link.h"

namespace nabe::link {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 900us;
constexpr auto kLongestPark = 100ms;
// For work that no descriptor announces: some looks in a row, then ever longer naps.
constexpr unsigned kQuickLooks = 8;
constexpr auto kShortestNap = 20us;

}  // namespace

void Link::call_keeper() {
  parked_ = false;
  eventfd_write(keeper_bell_.get(), 1);
}

void Link::keep() {
  unsigned empty_looks = 0;
  for (Lock lock(mutex_); !closed_;) {
    std::chrono::nanoseconds nap = kTick;
    int network_fd = -1;
    const bool program_polls = std::exchange(polled_, false);
    if (sender_.holds_packets() &&
        (!program_polls || Clock::now() - sender_.oldest() > kTick / 4)) {
      sender_.flush();
    }
    if (program_polls) {
      empty_looks = 0;
    } else if (pump()) {
      engine.ring();
      empty_looks = 0;
      nap = 0s;
    } else if (network_.info().wait_fd >= 0 && !sender_.holds_packets() && network_.may_sleep()) {
      network_fd = network_.info().wait_fd;
      nap = kLongestPark;
    } else if (++empty_looks < kQuickLooks) {
      nap = 0s;
    } else {
      nap =
          std::min<std::chrono::nanoseconds>(kShortestNap * (empty_looks - kQuickLooks + 1), kTick);
    }
    parked_ = network_fd >= 0;
    lock.unlock();

    std::array<pollfd, 2> ready = {{{keeper_bell_.get(), POLLIN, 0}, {network_fd, POLLIN, 0}}};
    const timespec limit = {0, nap.count()};
    ppoll(ready.data(), ready.size(), &limit, nullptr);
    if (ready[0].revents & POLLNVAL) fail(nullptr, "the program closed the network's descriptors");
    eventfd_t rings = 0;
    if (ready[0].revents != 0) eventfd_read(keeper_bell_.get(), &rings);
    lock.lock();
    parked_ = false;
  }
}

}  // namespace nabe::link
