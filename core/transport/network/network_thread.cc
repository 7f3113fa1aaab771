// The network transport's own thread, which runs no handlers. It takes over whenever the program
// has not polled for a millisecond: it sends what was left waiting, and sleeps on the network, so
// that peers' reads and writes complete and sleepers are woken.
#include "core/transport/network/network_transport.h"

namespace nabe::network {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSleep = 100ms;
// A peer's reads and writes come in series, which the program never hears of. While it sleeps its
// CPU is free, so the network thread stays awake this long for the next.
constexpr auto kAlertTime = 100us;
// For work that no descriptor announces: some looks in a row, then ever longer naps.
constexpr unsigned kQuickLooks = 8;
constexpr auto kShortestNap = 20us;

}  // namespace

bool NetworkTransport::try_to_listen() {
  if (plugin_.info().wait_fd < 0 || has_backlog() || further_are_busy() || !plugin_.may_sleep())
    return false;
  standby_.listen();
  std::atomic_thread_fence(std::memory_order_seq_cst);  // pairs with note_further_transfer()
  if (further_are_busy()) standby_.attend(Clock::now());
  return true;
}

void NetworkTransport::run_thread(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { standby_.wake(); });
  unsigned empty_looks = 0;
  bool readable = false;
  for (Clock::time_point alert_until; !stop.stop_requested();) {
    if (standby_.is_attended(Clock::now())) {
      empty_looks = 0;
      readable = standby_.sleep(kLongestSleep) == Standby::kNetwork;
      continue;
    }

    bool moved = poll_further(true);
    bool listens = false;
    if (const Lock lock(lock_, std::try_to_lock); lock) {
      sender_.note_left_behind();
      flush();
      moved |=
          pump() || (std::exchange(readable, false) && std::exchange(transfer_refused_, false));
      listens = !moved && try_to_listen();
    }
    empty_looks = moved || listens ? 0 : empty_looks + 1;
    if (moved) {
      engine_.ring();
    } else if (listens) {
      Standby::Cause cause = Standby::kTime;
      while (cause == Standby::kTime && standby_.listening() && Clock::now() < alert_until)
        cause = standby_.sleep(0s);
      if (cause == Standby::kTime) cause = standby_.sleep(kLongestSleep);
      readable = cause == Standby::kNetwork;
      if (readable && engine_.has_cpu_to_spare()) alert_until = Clock::now() + kAlertTime;
    } else {
      const auto time = kShortestNap * (std::max(empty_looks, kQuickLooks) - kQuickLooks);
      standby_.nap(std::min(time, Standby::kTick));
    }
  }
}

}  // namespace nabe::network
