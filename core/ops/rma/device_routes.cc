// Put and get with device memory at either end, or both. A transfer takes the first route that is
// open to it:
//   1. The peer's segment is mapped here, so the device copies.
//   2. The network card reaches both ends.
//   3. The local end is on a device. It is staged through host buffers, each of which goes on by
//      this list.
//   4. Only the peer's end is, and the transfer is large. The peer stages it, and reads or writes
//      the local end by RMA.
//   5. The data travels in messages.
#include "core/ops/rma/rma.h"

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

// Route 1. `own` and `theirs` say which ends are on a device.
void start_copy(Copier& copier, bool is_put, bool own, std::span<std::byte> local, bool theirs,
                std::byte* remote, const Completion& completion) {
  if (own && theirs) {
    copier.start_copy(is_put ? remote : local.data(), is_put ? local.data() : remote, local.size(),
                      completion);
  } else if (own) {
    copier.start_copy(is_put ? Way::kFromDevice : Way::kToDevice, local.data(),
                      {remote, local.size()}, completion);
  } else {
    copier.start_copy(is_put ? Way::kToDevice : Way::kFromDevice, remote, local, completion);
  }
}

}  // namespace

bool Rma::by_relay(const FarEnd& far, const Place& local, size_t size, size_t piece_size,
                   Counter& done, bool immediate, std::function<void(Bytes)> answered) {
  const RelayRequest request = {far.address, size, piece_size, local.key, local.offset};
  return operations_.ask(
      far.target(), {bytes_of(request)},
      {far.is_put ? Service::kPull : Service::kPush, 0, &done, std::move(answered)}, far.reason,
      immediate);
}

// Route 4. Gives nothing if the peer cannot reach the local memory.
std::optional<bool> Rma::relay_host_memory(const FarEnd& far, Local local, uint32_t local_endpoint,
                                           const Completion& completion, bool immediate) {
  Transport& transport = transports_.to(far.peer);
  const auto address = reinterpret_cast<uintptr_t>(local.data());
  const SegmentView own = directory_.segment(directory_.me(), local_endpoint);
  Place place = {kNoRank, own.key, address - own.base};
  std::shared_ptr<Window> window;
  if (!own.holds(address, local.size()) || !is_exposed(own.key)) {
    window = std::make_shared<Window>(transport.expose(local, !far.is_put, {}));
    place = {kNoRank, window->key, 0};
  }
  if (!transport.rdma_for(place.key)) return std::nullopt;
  // The program may free its memory once it hears, so the window goes first.
  const auto finish = [window, completion] {
    if (window) window->handle.reset();
    lower(completion.local);
    lower(completion.done);
  };
  const auto answered = [this, window, finish](Bytes) {
    window ? devices_.progress().post(finish) : finish();
  };
  raise(completion.done);
  raise(completion.local);
  const bool sent = by_relay(far, place, local.size(), Pipeline::piece_size_for(local.size()),
                             *completion.done, immediate, answered);
  if (!sent) finish();
  return sent;
}

// Route 3.
bool Rma::stage(const FarEnd& far, const std::shared_ptr<const Mapped>& own, Local local,
                const Completion& completion, bool immediate) {
  const auto attempt = [&](Copier& copier) {
    device::Staging& staging = copier.staging(Copier::kOwn);
    if (staging.pipeline().pending() >= kMostStaged) return false;
    const bool relays = far.segment.on_device() && transports_.to(far.peer).rdma_for(staging.key());
    device::StagedTransfer transfer = {.size = local.size(),
                                       .piece_size = far.card || relays
                                                         ? Pipeline::piece_size_for(local.size())
                                                         : kMostPerOperation};
    (far.is_put ? transfer.drain : transfer.fill) = [this, far, own, &staging](size_t offset,
                                                                               Local buffer,
                                                                               Counter& moving) {
      const FarEnd part = far + offset;
      if (far.card) return by_card(part, buffer, {&moving}, true);
      if (buffer.size() <= kMostPerOperation) return by_peer(part, buffer, moving, true);
      return by_relay(part, staging.place_of(buffer), buffer.size(), buffer.size(), moving, true);
    };
    transfer.source_read = std::bind_front(lower, completion.local);
    transfer.finished = std::bind_front(lower, completion.done);
    raise(completion.done);
    raise(completion.local);
    copier.stage(Copier::kOwn, far.is_put ? Way::kFromDevice : Way::kToDevice, local.data(),
                 std::move(transfer));
    copier.advance();
    return true;
  };
  if (!engine_.with_room(far.reason, immediate,
                         [&] { return devices_.progress().start(own->copier, attempt); }))
    return false;
  devices_.progress().call_thread();
  return true;
}

bool Rma::route(const FarEnd& far, Local local, uint32_t local_endpoint,
                const Completion& completion, bool immediate) {
  std::shared_ptr<const Mapped> own;
  bool card_reaches_local = true;
  if (directory_.has_device_segment(local_endpoint)) {
    const SegmentView near = directory_.require({directory_.peer(directory_.me()), local_endpoint},
                                                local.data(), local.size(), far.reason.call);
    own = devices_.segments.find(directory_.me(), local_endpoint);
    card_reaches_local = is_exposed(near.key) && local.size() >= kLeastFromCard;
  }
  const std::shared_ptr<const Mapped> theirs =
      far.segment.on_device() ? devices_.segments.find(far.peer._job_rank, far.endpoint) : nullptr;

  if (std::byte* base = theirs ? theirs->base : far.segment.local) {
    devices_.progress().start((theirs ? theirs : own)->copier, [&](Copier& copier) {
      start_copy(copier, far.is_put, own != nullptr, local, theirs != nullptr,
                 base + far.place().offset, completion);
    });
    return true;
  }
  if (far.card && card_reaches_local) return by_card(far, local, completion, immediate);
  if (own) return stage(far, own, local, completion, immediate);
  if (local.size() > kMostPerOperation) {
    if (const std::optional<bool> sent =
            relay_host_memory(far, local, local_endpoint, completion, immediate))
      return *sent;
  }
  return by_peer(far, local, *completion.done, immediate);
}

bool Rma::with_device(const FarEnd& far, Local local, uint32_t local_endpoint,
                      const Completion& completion, bool immediate) {
  Counter source_in_use = 0;
  const Completion counters = {completion.done,
                               completion.local_now ? &source_in_use : completion.local};
  if (!guarded(far.reason.call,
               [&] { return route(far, local, local_endpoint, counters, immediate); }))
    return false;
  engine_.wait_until(far.reason, [&] { return idle(source_in_use); });
  return true;
}

}  // namespace nabe::rma
