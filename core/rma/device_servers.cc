#include "core/rma/device_servers.h"

#include "core/device/progress.h"
#include "core/device/segment_table.h"
#include "core/job/fail.h"

namespace nabe::rma {
namespace {

using device::Copier;
using device::Way;

void start_relay(const std::shared_ptr<const device::Mapped>& segment, Rank asker, Way way,
                 const RelayRequest& relay, const std::function<void()>& finished) {
  device::StagedTransfer transfer = {.size = relay.size, .piece_size = relay.piece_size};
  transfer.finished = finished;
  // It holds the segment, so that a program that destroys that too early frees nothing in use.
  (way == Way::kFromDevice ? transfer.drain : transfer.fill) =
      [segment, asker, way, relay](size_t offset, std::span<std::byte> buffer, Counter& moving) {
        return try_network(way == Way::kFromDevice, {asker, relay.key, relay.offset + offset},
                           buffer, {&moving});
      };
  device::progress().start(segment->copier, [&](Copier& copier) {
    copier.stage(Copier::kPeers, way, reinterpret_cast<std::byte*>(relay.address),
                 std::move(transfer));
  });
}

}  // namespace

Outcome serve_device(Rank source, uint32_t endpoint, Service service, Bytes request,
                     std::vector<std::byte>& answer, std::function<void()> answer_later) {
  if (service == Service::kUnmap) {
    device::segment_table().remove(source, endpoint);
    return Outcome::kServed;
  }
  const SegmentView view = directory.segment(directory.me(), endpoint);
  auto segment = device::segment_table().find(directory.me(), endpoint);
  if (!segment) return Outcome::kRefused;

  if (service != Service::kPull && service != Service::kPush) {
    const auto copy = [&](void* to, const void* from, size_t size) {
      guarded(nullptr, [&] { segment->copier->copy_and_wait(to, from, size); });
    };
    return serve(service, request, view, answer, copy) ? Outcome::kServed : Outcome::kRefused;
  }
  const std::optional<RelayRequest> relay = check_relay(request, view);
  if (!relay || is_neighbour(directory.peer(source))) return Outcome::kRefused;
  device::progress().post(
      std::bind_front(start_relay, std::move(segment), source,
                      service == Service::kPull ? Way::kToDevice : Way::kFromDevice, *relay,
                      std::move(answer_later)));
  return Outcome::kStarted;
}

bool try_network(bool writes, const link::Place& place, std::span<std::byte> local,
                 const Completion& completion) {
  auto transfer = std::make_unique<link::Transfer>();
  transfer->done = completion.done;
  transfer->local = completion.local;
  return writes ? link::the_link->try_write(place, local, transfer)
                : link::the_link->try_read(place, local, transfer);
}

}  // namespace nabe::rma
