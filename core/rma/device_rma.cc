#include "core/rma/device_rma.h"

#include "core/device/progress.h"
#include "core/device/segment_table.h"
#include "core/job/fail.h"
#include "core/rma/device_servers.h"
#include "core/rma/service.h"

namespace nabe::rma {
namespace {

using device::Copier;
using device::Mapped;
using device::Pipeline;
using device::Way;

// Cards have the CPU copy smaller transfers to or from their queues, which faults on a device.
constexpr size_t kLeastFromCard = 1024;
// More staged transfers than this would only fill the memory.
constexpr size_t kMostStaged = 1024;

void lower(Counter* counter) {
  if (counter) counter->fetch_sub(1, std::memory_order_release);
}

void raise(const Completion& completion) {
  for (Counter* counter : {completion.done, completion.local}) {
    if (counter) ++*counter;
  }
}

// The peer's end of a transfer. It is a value, so it can outlive the call and its team.
struct FarEnd {
  Target target() const { return {peer, endpoint}; }
  FarEnd operator+(size_t offset) const {
    FarEnd further = *this;
    further.address += offset;
    return further;
  }
  link::Place place() const { return {peer._job_rank, segment.key, address - segment.base}; }
  bool card_reaches() const { return !is_neighbour(peer) && link::is_exposed(segment.key); }
  bool can_relay() const { return !is_neighbour(peer) && segment.on_device() && !card_reaches(); }

  bool is_put;
  Peer peer;
  uint32_t endpoint;
  SegmentView segment;
  uintptr_t address;
  Reason reason;
};

// Each of these starts its route, and returns false only if it was immediate and found no room.

bool by_card(const FarEnd& far, std::span<std::byte> local, const Completion& completion,
             bool immediate) {
  return am::with_room(far.reason, immediate,
                       [&] { return try_network(far.is_put, far.place(), local, completion); });
}

bool by_messages(const FarEnd& far, std::span<std::byte> local, Counter& done, bool immediate) {
  auto* remote = reinterpret_cast<void*>(far.address);
  return far.is_put ? ask_to_write(far.target(), remote, local, done, far.reason, immediate)
                    : ask_to_read(far.target(), remote, local, done, far.reason, immediate);
}

bool by_relay(const FarEnd& far, const link::Place& local, size_t size, size_t piece_size,
              Counter& done, bool immediate, std::function<void(Bytes)> answered = {}) {
  const RelayRequest request = {far.address, size, piece_size, local.key, local.offset};
  return ask(far.target(), {bytes_of(request)},
             {far.is_put ? Service::kPull : Service::kPush, 0, &done, std::move(answered)},
             far.reason, immediate);
}

// Route 4. Gives nothing if the local memory cannot be exposed.
std::optional<bool> relay_host_memory(const FarEnd& far, std::span<std::byte> local,
                                      uint32_t local_endpoint, const Completion& completion,
                                      bool immediate) {
  const auto address = reinterpret_cast<uintptr_t>(local.data());
  const SegmentView own = directory.segment(directory.me(), local_endpoint);
  link::Place place = {kNoRank, own.key, address - own.base};
  nabe_net_window* window = nullptr;
  if (!own.holds(address, local.size()) || !link::is_exposed(own.key)) {
    window = link::the_link->expose(local, !far.is_put, place.key);
    place.offset = 0;
    if (!link::is_exposed(place.key)) return std::nullopt;
  }
  // The program may free its memory once it hears, so the window goes first.
  const auto finish = [window, completion] {
    if (window) link::the_link->withdraw(window);
    lower(completion.local);
    lower(completion.done);
  };
  const auto answered = [window, finish](Bytes) {
    window ? device::progress().post(finish) : finish();
  };
  raise(completion);
  const bool sent = by_relay(far, place, local.size(), Pipeline::piece_size_for(local.size()),
                             *completion.done, immediate, answered);
  if (!sent) finish();
  return sent;
}

// Route 3.
bool stage(const FarEnd& far, const std::shared_ptr<const Mapped>& own, std::span<std::byte> local,
           const Completion& completion, bool immediate) {
  const auto attempt = [&](Copier& copier) {
    device::Staging& staging = copier.staging(Copier::kOwn);
    if (staging.pipeline().pending() >= kMostStaged) return false;
    const bool relays = far.can_relay() && staging.is_exposed();
    device::StagedTransfer transfer = {.size = local.size(),
                                       .piece_size = far.card_reaches() || relays
                                                         ? Pipeline::piece_size_for(local.size())
                                                         : kMostPerOperation};
    (far.is_put ? transfer.drain : transfer.fill) = [far, own, &staging](
                                                        size_t offset, std::span<std::byte> buffer,
                                                        Counter& moving) {
      const FarEnd part = far + offset;
      if (far.card_reaches()) return by_card(part, buffer, {&moving}, true);
      if (buffer.size() <= kMostPerOperation) return by_messages(part, buffer, moving, true);
      return by_relay(part, staging.place_of(buffer), buffer.size(), buffer.size(), moving, true);
    };
    transfer.source_read = std::bind_front(lower, completion.local);
    transfer.finished = std::bind_front(lower, completion.done);
    raise(completion);
    copier.stage(Copier::kOwn, far.is_put ? Way::kFromDevice : Way::kToDevice, local.data(),
                 std::move(transfer));
    copier.advance();
    return true;
  };
  if (!am::with_room(far.reason, immediate,
                     [&] { return device::progress().start(own->copier, attempt); })) {
    return false;
  }
  device::progress().call_thread();
  return true;
}

// Route 1. `own` and `theirs` are null for an end in host memory.
void copy_mapped(bool is_put, const Mapped* own, std::byte* local, const Mapped* theirs,
                 std::byte* remote, size_t size, const Completion& completion) {
  device::progress().start((theirs ? theirs : own)->copier, [&](Copier& copier) {
    if (own && theirs) {
      copier.start_copy(is_put ? remote : local, is_put ? local : remote, size, completion);
    } else if (own) {
      copier.start_copy(is_put ? Way::kFromDevice : Way::kToDevice, local, {remote, size},
                        completion);
    } else {
      copier.start_copy(is_put ? Way::kToDevice : Way::kFromDevice, remote, {local, size},
                        completion);
    }
  });
}

bool route(const DeviceTransfer& transfer, const Completion& completion, const Reason& reason,
           bool immediate) {
  const auto& [is_put, target, remote, local_address, size] = transfer;
  const std::span local(static_cast<std::byte*>(const_cast<void*>(local_address)), size);
  const FarEnd far = {is_put,
                      target.peer,
                      target.endpoint,
                      directory.require(target, remote, size, reason.call),
                      reinterpret_cast<uintptr_t>(remote),
                      reason};
  std::shared_ptr<const Mapped> own;
  bool card_reaches_local = true;
  if (directory.has_device_segment(target.local_endpoint)) {
    const SegmentView near = directory.require(
        {directory.peer(directory.me()), target.local_endpoint}, local.data(), size, reason.call);
    own = device::segment_table().find(directory.me(), target.local_endpoint);
    card_reaches_local = link::is_exposed(near.key) && size >= kLeastFromCard;
  }
  std::shared_ptr<const Mapped> theirs;
  if (far.segment.on_device() && is_neighbour(far.peer))
    theirs = device::segment_table().find(far.peer._job_rank, far.endpoint);

  if (std::byte* base = theirs ? theirs->base : far.segment.local) {
    copy_mapped(is_put, own.get(), local.data(), theirs.get(), base + far.place().offset, size,
                completion);
    return true;
  }
  if (far.card_reaches() && card_reaches_local) return by_card(far, local, completion, immediate);
  if (own) return stage(far, own, local, completion, immediate);
  if (far.can_relay() && size > kMostPerOperation) {
    if (const std::optional<bool> sent =
            relay_host_memory(far, local, target.local_endpoint, completion, immediate)) {
      return *sent;
    }
  }
  return by_messages(far, local, *completion.done, immediate);
}

}  // namespace

bool start(const DeviceTransfer& transfer, const Completion& completion, const Reason& reason,
           bool immediate) {
  Counter source_in_use = 0;
  const Completion counters = {completion.done,
                               completion.local_now ? &source_in_use : completion.local};
  if (!guarded(reason.call, [&] { return route(transfer, counters, reason, immediate); }))
    return false;
  engine.wait_until(reason, [&] { return idle(source_in_use); });
  return true;
}

void ask_to_unmap(const Peer& neighbour, uint32_t endpoint, Counter& done, const Reason& reason) {
  ask({neighbour, endpoint}, {}, {Service::kUnmap, 0, &done}, reason, false);
}

}  // namespace nabe::rma
