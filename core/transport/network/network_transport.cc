#include "core/transport/network/network_transport.h"

#include <sys/eventfd.h>

#include "core/base/threads.h"

namespace nabe::network {
namespace {

using namespace std::chrono_literals;

// A look at the network is a system call, which would slow every poll of shared memory.
constexpr uint32_t kQuietInterval = 64;
constexpr uint32_t kMostSkipped = 256;
// How long a packet may wait for more while the program sends between its polls.
constexpr auto kLongestBundling = 100us;
constexpr uint32_t kCreditPerSlot = 1024;  // of NABE_QUEUE_DEPTH
constexpr auto kLongestHold = 400ms;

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
      thread_bell_(pshm::Descriptor::keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  engine.attach(Engine::kNetwork, *this);
  engine.want(Engine::kNetwork, true);
  thread_ = start_stoppable_thread("network", std::bind_front(&NetworkTransport::run_thread, this));
}

bool NetworkTransport::is_held_up_by_peer(const Peer& peer, Channel channel) {
  const Lock lock(mutex_);
  return !sender_.has_room(peer._job_rank, class_of(channel));
}

bool NetworkTransport::try_record(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes) {
  const Lock lock(mutex_);
  heat_ = kHeat;
  if (!sender_.try_send(rank, kind, tag, body, bytes)) return false;
  note_work_started();
  return true;
}

void NetworkTransport::send_at_once(Rank rank, Class kind, uint64_t tag, Body body) {
  const Lock lock(mutex_);
  sender_.append(rank, kind, tag, body);
  sender_.flush(rank);
  note_work_started();
}

bool NetworkTransport::in_burst(Rank rank) {
  const Lock lock(mutex_);
  return sender_.in_burst(rank);
}

template <class Start>
bool NetworkTransport::try_transfer(Rank rank, std::unique_ptr<Transfer>& transfer, Start start) {
  const Lock lock(mutex_);
  note_work_started();
  const bool with_message = transfer->rank != kNoRank;
  if (with_message && !sender_.has_room(rank, class_of(transfer->channel))) return false;
  if (const uint64_t peer = sender_.peer(rank); peer == NABE_NET_NO_PEER || !start(peer)) {
    transfer_refused_ = true;
    return false;
  }
  if (with_message)
    sender_.charge(rank, class_of(transfer->channel), record_bytes(transfer->message.size()));
  raise(transfer->done);
  raise(transfer->local);
  std::ignore = transfer.release();  // complete() takes it back
  sender_.note_departure(rank);
  return true;
}

bool NetworkTransport::try_write(const Place& place, Bytes from,
                                 std::unique_ptr<Transfer>& transfer) {
  return try_transfer(place.rank, transfer, [&](uint64_t peer) {
    return plugin_.write(peer, place.key, place.offset, from, transfer.get());
  });
}

bool NetworkTransport::try_read(const Place& place, std::span<std::byte> to,
                                std::unique_ptr<Transfer>& transfer) {
  return try_transfer(place.rank, transfer, [&](uint64_t peer) {
    return plugin_.read(peer, place.key, place.offset, to, transfer.get());
  });
}

Window NetworkTransport::expose(std::span<std::byte> memory, bool writable,
                                std::optional<int> device) {
  const Lock lock(mutex_);
  Window window = plugin_.expose(memory, writable, device);
  window.handle.get_deleter().rdma = this;
  return window;
}

void NetworkTransport::withdraw(nabe_net_window* window) {
  const Lock lock(mutex_);
  plugin_.withdraw(window);
}

// It keeps the lock, so nothing can seem to be done by a network that is closed.
void NetworkTransport::close() {
  this_thread.restrictions |= ThreadState::kEnded;
  // A signal handler that exits may have interrupted the lock's holder, who will then never go on.
  for (Stopwatch waited; !mutex_.try_lock_until(std::chrono::system_clock::now() + 10ms);) {
    if (waited.elapsed() > kLongestHold) return;
  }
  plugin_.close();
}

void NetworkTransport::note_work_started() {
  heat_ = kHeat;
  appended_ = true;
  if (parked_) {
    polled_ = true;  // so that it looks in after a tick, and not at once
    wake_thread();
  }
}

// A quiet network gets a look now and then, and fewer still while shared memory is busy.
bool NetworkTransport::due() {
  if (heat_ != 0) return true;
  if ((countdown_ += 1) % kQuietInterval != 0) return false;
  const uint64_t work = this_thread.useful_polls;
  if (work != local_work_ && (skipped_ += 1) % kMostSkipped != 0) {
    local_work_ = work;
    return false;
  }
  return true;
}

bool NetworkTransport::poll(Scope scope) {
  bool moved = false;
  if (due()) {
    if (const Lock lock(mutex_, std::try_to_lock); lock) {
      polled_.store(true, std::memory_order_relaxed);
      const bool paused = !std::exchange(appended_, false);
      if (paused) sender_.note_pause();
      if (sender_.holds_packets()) {
        if (paused || Clock::now() - sender_.oldest() > kLongestBundling) moved = sender_.flush();
      } else if (heat_ != 0) {
        heat_ = heat_ - 1;
      }
      moved |= pump();
    }
  }
  return deliver_received(scope) || moved;
}

bool NetworkTransport::deliver_received(Scope scope) {
  bool moved = arrivals_[1].messages != 0 && deliver(pshm::Channel::kReply);
  if (arrivals_[0].messages != 0 && scope == Scope::kEverything) {
    moved |= deliver(pshm::Channel::kRequest);
  }
  return moved;
}

void NetworkTransport::resting(bool to_sleep) {
  if (heat_ == 0) heat_ = 1;
  if (!to_sleep) return;
  const Lock lock(mutex_);
  sender_.flush();
  polled_ = false;
  if (!parked_) wake_thread();
}

}  // namespace nabe::network
