#include "core/transport/network/network_transport.h"

#include "core/base/threads.h"

namespace nabe::network {
namespace {

using namespace std::chrono_literals;

// Where a look at the network is a system call, which would slow every poll of shared memory.
constexpr uint32_t kQuietInterval = 64;
constexpr uint32_t kMostSkipped = 256;
// How long a packet may wait for more while the program sends between its polls.
constexpr auto kLongestBundling = 100us;
constexpr uint32_t kCreditPerSlot = 1024;  // of NABE_QUEUE_DEPTH
constexpr auto kLongestHold = 400ms;

// A thread's polls of a quiet network.
struct Quiet {
  uint32_t countdown;  // until the next look
  uint32_t skipped;
  uint32_t polls;
  uint64_t work;  // its useful polls, at the last look
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Quiet quiet = {};
// The further network on which this thread last started a transfer.
[[gnu::tls_model("initial-exec")]] constinit thread_local size_t latest_further = 0;

}  // namespace

NetworkTransport::NetworkTransport(Job& job, const LocalCpus& local, Engine& engine,
                                   Receiver& receiver)
    : job_(job),
      engine_(engine),
      receiver_(receiver),
      expected_{job.host_state().facts().secret, job.size()},
      plugin_(with_signals_blocked(
          [&] { return Plugin(job, local, events_for(this), [&engine] { engine.ring(); }); })),
      sender_(plugin_, expected_.secret, job.rank(), job.settings().queue_depth * kCreditPerSlot),
      quiet_interval_(plugin_.is_software() ? kQuietInterval : 1),
      standby_(plugin_.info().wait_fd) {
  // Opening changes the environment for a moment, which is not safe once the program has threads.
  with_signals_blocked([&] {
    for (size_t index = 0; index < job.settings().endpoint_networks; ++index)
      further_.emplace_back(plugin_, [this, index] { note_further_transfer(index); });
  });
  engine.attach(Engine::kNetwork, *this);
  engine.want(Engine::kNetwork, true);
  thread_ = start_stoppable_thread("network", std::bind_front(&NetworkTransport::run_thread, this));
}

Window NetworkTransport::expose(std::span<std::byte> memory, bool writable,
                                std::optional<int> device) {
  const Lock lock(lock_);
  Window window = plugin_.expose(memory, writable, device);
  window.handle.get_deleter().rdma = this;
  return window;
}

EndpointNetwork* NetworkTransport::rdma_of(uint32_t endpoint) {
  return endpoint == 0 || further_.empty() ? nullptr : &further_[(endpoint - 1) % further_.size()];
}

Window NetworkTransport::expose_to_own(uint32_t endpoint, std::span<std::byte> memory) {
  EndpointNetwork* own = rdma_of(endpoint);
  return own ? own->expose(memory) : Window();
}

// The network thread must move the transfer on if the program goes to compute.
void NetworkTransport::note_further_transfer(size_t index) {
  latest_further = index;
  std::atomic_thread_fence(std::memory_order_seq_cst);  // pairs with try_to_listen()
  if (standby_.listening()) lock_.run([this] { note_work_started(); });
}

bool NetworkTransport::poll_further(bool all) {
  if (!all) return further_[latest_further % further_.size()].poll();
  bool moved = false;
  for (EndpointNetwork& network : further_) moved |= network.poll();
  return moved;
}

bool NetworkTransport::further_are_busy() const {
  return std::ranges::any_of(further_, &EndpointNetwork::is_busy);
}

void NetworkTransport::withdraw(nabe_net_window* window) {
  const Lock lock(lock_);
  plugin_.withdraw(window);
}

// It keeps the lock, so nothing can seem to be done by a network that is closed.
void NetworkTransport::close() {
  this_thread.restrictions |= ThreadState::kEnded;
  // A signal handler that exits may have interrupted the lock's holder, who will then never go on.
  for (Stopwatch waited; !lock_.try_lock(); std::this_thread::sleep_for(20us)) {
    if (waited.elapsed() > kLongestHold) return;
  }
  for (EndpointNetwork& network : further_) network.close();
  plugin_.close();
}

// A quiet network gets a look now and then, and fewer still while shared memory is busy.
bool NetworkTransport::due() {
  if (heat_ != 0) return true;
  if (quiet.countdown-- != 0) return false;
  quiet.countdown = quiet_interval_ - 1;
  const uint64_t work = this_thread.useful_polls;
  if (work != quiet.work && ++quiet.skipped % kMostSkipped != 0) {
    quiet.work = work;
    return false;
  }
  return true;
}

bool NetworkTransport::poll(Scope scope) {
  // A thread leaves other threads' networks alone, except now and then.
  bool moved = !further_.empty() && poll_further(++quiet.polls % kQuietInterval == 0);
  if (due()) {
    if (const Lock lock(lock_, std::try_to_lock); lock) {
      const Clock::time_point now = Clock::now();
      const bool paused = !std::exchange(appended_, false);
      if (paused) sender_.note_pause();
      // A rare poll of a quiet network is not worth taking it from the thread.
      const bool attends = heat_ != 0 || !standby_.listening();
      if (has_backlog()) {
        if (paused || now - kLongestBundling > sender_.oldest()) moved |= flush();
      } else if (heat_ != 0) {
        heat_ = heat_ - 1;
      }
      moved |= pump();
      if (attends || moved || has_backlog()) standby_.attend(now);
    }
  }
  return deliver_received(scope) || moved;
}

bool NetworkTransport::deliver_received(Scope scope) {
  bool moved = arrivals_[1].messages() != 0 && deliver(pshm::Channel::kReply);
  if (arrivals_[0].messages() != 0 && scope == Scope::kEverything) {
    moved |= deliver(pshm::Channel::kRequest);
  }
  return moved;
}

void NetworkTransport::resting(bool to_sleep) {
  if (!to_sleep) {
    if (heat_ == 0) heat_ = 1;
    return;
  }
  if (heat_ == 0 && standby_.listening()) return;
  // This is not handed over, since many sleepers could keep the holder at it for ever. Whoever has
  // the lock leaves the network thread listening, or with its alarm set.
  const Lock lock(lock_, std::try_to_lock);
  if (!lock) return;
  heat_ = 0;
  flush();
  if (!try_to_listen()) standby_.abandon();
}

}  // namespace nabe::network
