#include "core/ops/device/copier.h"

#include <algorithm>

namespace nabe::device {

void Copier::copy_and_wait(void* to, const void* from, size_t size) {
  const std::lock_guard lock(waiting_);
  device_.start_copy(awaited_, to, from, size);
  device_.wait(awaited_);
}

void Copier::start_copy(Way way, std::byte* on_device, std::span<std::byte> on_host,
                        const Completion& completion) {
  while (!on_host.empty()) {
    const std::span<std::byte> part = pinned_.first_part(on_host);
    if (way == Way::kToDevice) {
      to_device_.start(on_device, part.data(), part.size(), completion);
    } else {
      from_device_.start(part.data(), on_device, part.size(), completion);
    }
    on_device += part.size();
    on_host = on_host.subspan(part.size());
  }
}

Staging& Copier::staging(Side side) {
  if (!staging_[side]) staging_[side] = std::make_unique<Staging>(device_, network_);
  return *staging_[side];
}

void Copier::stage(Side side, Way way, std::byte* on_device, StagedTransfer transfer) {
  (way == Way::kFromDevice ? transfer.fill : transfer.drain) =
      [this, way, on_device](size_t offset, std::span<std::byte> buffer, Counter& moving) {
        start_copy(way, on_device + offset, buffer, {&moving});
        return true;
      };
  staging(side).pipeline().add(std::move(transfer));
}

bool Copier::advance() {
  bool moved = false;
  for (CopyQueue* queue : {&to_device_, &from_device_, &within_}) moved |= queue->poll();
  for (const auto& each : staging_) moved |= each && each->pipeline().advance();
  return moved;
}

bool Copier::busy() const {
  return to_device_.busy() || from_device_.busy() || within_.busy() ||
         std::ranges::any_of(staging_,
                             [](const auto& each) { return each && each->pipeline().pending(); });
}

}  // namespace nabe::device
