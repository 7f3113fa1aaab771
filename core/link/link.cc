#include "core/link/link.h"

#include <sys/eventfd.h>

#include "core/job/threads.h"

namespace nabe::link {
namespace {

using namespace std::chrono_literals;

// A look at the network is a system call, which would slow every poll of shared memory.
constexpr uint32_t kQuietInterval = 64;
constexpr uint32_t kMostSkipped = 256;
// How long a packet may wait for more while the program sends between its polls.
constexpr auto kLongestBundling = 100us;
constexpr auto kLongestHold = 400ms;

}  // namespace

Link::Link(Job& job, const LocalCpus& local, const Receiver& receiver)
    : receiver_(receiver),
      expected_{job.host_state().facts().secret, job.size()},
      network_(with_signals_blocked(
          [&] { return Network(job, local, events_for(this), [] { engine.ring(); }); })),
      sender_(network_, job),
      thread_bell_(pshm::Descriptor::keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  engine.attach(Engine::kNetwork, *this);
  engine.want(Engine::kNetwork, true);
  thread_ = start_stoppable_thread("network", std::bind_front(&Link::keep, this));
}

bool Link::has_room(Rank rank, Class kind) {
  const Lock lock(mutex_);
  return sender_.has_room(rank, kind);
}

bool Link::try_send(Rank rank, Class kind, uint64_t tag, Body body, uint32_t charge) {
  const Lock lock(mutex_);
  if (!sender_.has_room(rank, kind)) {
    sender_.flush(rank);
    heat_ = kHeat;
    return false;
  }
  size_t size = 0;
  for (const Bytes part : body) size += part.size();
  sender_.charge(rank, kind, kind == Class::kService ? charge : record_bytes(size));
  const bool lone = !sender_.in_burst(rank);
  sender_.append(rank, kind, tag, body);
  if (lone) {
    sender_.flush(rank);
    sender_.note_departure(rank);
  }
  note_work_started();
  return true;
}

void Link::send_at_once(Rank rank, Class kind, uint64_t tag, Body body) {
  const Lock lock(mutex_);
  sender_.append(rank, kind, tag, body);
  sender_.flush(rank);
  note_work_started();
}

bool Link::in_burst(Rank rank) {
  const Lock lock(mutex_);
  return sender_.in_burst(rank);
}

template <class Start>
bool Link::try_transfer(Rank rank, std::unique_ptr<Transfer>& transfer, Start start) {
  const Lock lock(mutex_);
  note_work_started();
  const bool with_message = transfer->rank != kNoRank;
  if (with_message && !sender_.has_room(rank, transfer->kind)) return false;
  if (const uint64_t peer = sender_.peer(rank); peer == NABE_NET_NO_PEER || !start(peer)) {
    transfer_refused_ = true;
    return false;
  }
  if (with_message) sender_.charge(rank, transfer->kind, record_bytes(transfer->message.size()));
  for (Counter* counter : {transfer->done, transfer->local}) {
    if (counter) ++*counter;
  }
  std::ignore = transfer.release();  // complete() takes it back
  sender_.note_departure(rank);
  return true;
}

bool Link::try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer) {
  return try_transfer(place.rank, transfer, [&](uint64_t peer) {
    return network_.write(peer, place.key, place.offset, from, transfer.get());
  });
}

bool Link::try_read(const Place& place, std::span<std::byte> to,
                    std::unique_ptr<Transfer>& transfer) {
  return try_transfer(place.rank, transfer, [&](uint64_t peer) {
    return network_.read(peer, place.key, place.offset, to, transfer.get());
  });
}

nabe_net_window* Link::expose(std::span<std::byte> memory, bool writable, nabe_net_key& key,
                              std::string* why_not) {
  const Lock lock(mutex_);
  nabe_net_window* window = network_.expose(memory, writable, key);
  if (why_not && !is_exposed(key)) *why_not = network_.last_error();
  return window;
}

nabe_net_window* Link::expose_device(int number, std::span<std::byte> memory, nabe_net_key& key,
                                     std::string& why_not) {
  const Lock lock(mutex_);
  nabe_net_window* window = network_.expose_device(number, memory, key);
  if (!is_exposed(key)) why_not = network_.last_error();
  return window;
}

void Link::withdraw(nabe_net_window* window) {
  const Lock lock(mutex_);
  network_.withdraw(window);
}

// It keeps the lock, so nothing can seem to be done by a network that is closed.
void Link::close() {
  this_thread.restrictions |= ThreadState::kEnded;
  // A signal handler that exits may have interrupted the lock's holder, who will then never go on.
  for (Stopwatch waited; !mutex_.try_lock_until(std::chrono::system_clock::now() + 10ms);) {
    if (waited.elapsed() > kLongestHold) return;
  }
  network_.close();
}

void Link::note_work_started() {
  heat_ = kHeat;
  appended_ = true;
  if (parked_) {
    polled_ = true;  // so that it looks in after a tick, and not at once
    wake_thread();
  }
}

// A quiet network gets a look now and then, and fewer still while shared memory is busy.
bool Link::due() {
  if (heat_ != 0) return true;
  if ((countdown_ += 1) % kQuietInterval != 0) return false;
  const uint64_t work = this_thread.useful_polls;
  if (work != local_work_ && (skipped_ += 1) % kMostSkipped != 0) {
    local_work_ = work;
    return false;
  }
  return true;
}

bool Link::poll(Scope scope) {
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

bool Link::deliver_received(Scope scope) {
  bool moved = arrivals_[1].messages != 0 && deliver(pshm::Channel::kReply);
  if (arrivals_[0].messages != 0 && scope == Scope::kEverything) {
    moved |= deliver(pshm::Channel::kRequest);
  }
  return moved;
}

void Link::resting(bool to_sleep) {
  if (heat_ == 0) heat_ = 1;
  if (!to_sleep) return;
  const Lock lock(mutex_);
  sender_.flush();
  polled_ = false;
  if (!parked_) wake_thread();
}

}  // namespace nabe::link
