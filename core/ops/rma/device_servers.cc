// What a rank does to its own device segment, for a peer that cannot reach it directly. Small
// requests are served on arrival. A large one is a relay: this rank moves the data between the
// peer's window and the device, through pinned buffers, and answers when that is done.
#include "core/ops/rma/remote_operations.h"

namespace nabe::rma {

using device::Copier;
using device::Way;

std::optional<bool> RemoteOperations::serve_device(Rank source, uint64_t tag, uint32_t endpoint,
                                                   Service service, Bytes request,
                                                   std::vector<std::byte>& answer) {
  const SegmentView view = directory_.segment(directory_.me(), endpoint);
  const auto segment = devices_.segments.find(directory_.me(), endpoint);
  if (!segment) return false;

  if (service != Service::kPull && service != Service::kPush) {
    const auto copy = [&](void* to, const void* from, size_t size) {
      guarded(nullptr, [&] { segment->copier->copy_and_wait(to, from, size); });
    };
    return rma::serve(service, request, view, answer, copy);
  }
  const std::optional<RelayRequest> checked = check_relay(request, view);
  Rdma* card = checked ? transports_.to(source).rdma_for(checked->key) : nullptr;
  if (!card || !checked) return false;
  const RelayRequest relay = *checked;
  const bool pushes = service == Service::kPush;
  device::StagedTransfer transfer = {.size = relay.size, .piece_size = relay.piece_size};
  // It holds the segment, so that a program that destroys that too early frees nothing in use.
  transfer.finished = [this, source, tag, segment] {
    transports_.to(source).answer(source, tag, {bytes_of(kServed)});
  };
  (pushes ? transfer.drain : transfer.fill) = [=](size_t offset, std::span<std::byte> buffer,
                                                  Counter& moving) {
    return try_card(*card, pushes, {source, relay.key, relay.offset + offset}, buffer, {&moving});
  };
  devices_.progress().post([=, this] {
    devices_.progress().start(segment->copier, [&](Copier& copier) {
      copier.stage(Copier::kPeers, pushes ? Way::kFromDevice : Way::kToDevice,
                   reinterpret_cast<std::byte*>(relay.address), transfer);
    });
  });
  return std::nullopt;
}

}  // namespace nabe::rma
