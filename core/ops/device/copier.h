// One open device, with all that copies to and from it. It closes when the last kind, segment,
// mapping or copy that uses it has gone.
#pragma once

#include <algorithm>
#include <mutex>

#include "core/ops/device/copy_queue.h"
#include "core/ops/device/pinned_segments.h"
#include "core/ops/device/staging.h"

namespace nabe::device {

class Copier {
 public:
  // Whose transfers a pipeline carries. This rank's own wait for peers, so if both shared buffers,
  // two ranks could each fill theirs and wait for the other.
  enum Side : uint8_t { kOwn, kPeers };

  // Throws, as all its calls may.
  Copier(const Driver& driver, int number, Transport& network,
         const std::atomic<const AttachedSegments*>& attached)
      : device_(driver, number), network_(network), pinned_(device_, attached) {}

  // Any thread may call these two.
  const Device& device() const { return device_; }
  void copy_and_wait(void* to, const void* from, size_t size) {
    const std::lock_guard lock(waiting_);
    device_.start_copy(awaited_, to, from, size);
    device_.wait(awaited_);
  }

  // The rest need Progress's lock. The first two raise the completion's counters.
  void start_copy(Way way, std::byte* on_device, std::span<std::byte> on_host,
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
  void start_copy(std::byte* to, const std::byte* from, size_t size, const Completion& completion) {
    within_.start(to, from, size, completion);
  }
  Staging& staging(Side side) {
    if (!staging_[side]) staging_[side] = std::make_unique<Staging>(device_, network_);
    return *staging_[side];
  }
  // Completes a transfer that lacks only the step on the device's side, and adds it.
  void stage(Side side, Way way, std::byte* on_device, StagedTransfer transfer) {
    (way == Way::kFromDevice ? transfer.fill : transfer.drain) =
        [this, way, on_device](size_t offset, std::span<std::byte> buffer, Counter& moving) {
          start_copy(way, on_device + offset, buffer, {&moving});
          return true;
        };
    staging(side).pipeline().add(std::move(transfer));
  }
  // Returns whether anything moved.
  bool advance() {
    bool moved = false;
    for (CopyQueue* queue : {&to_device_, &from_device_, &within_}) moved |= queue->poll();
    for (const auto& each : staging_) moved |= each && each->pipeline().advance();
    return moved;
  }
  bool busy() const {
    return to_device_.busy() || from_device_.busy() || within_.busy() ||
           std::ranges::any_of(staging_,
                               [](const auto& each) { return each && each->pipeline().pending(); });
  }

 private:
  Device device_;
  Transport& network_;
  PinnedSegments pinned_;
  std::array<std::unique_ptr<Staging>, 2> staging_;  // by Side
  // A device has engines for all three at once.
  CopyQueue to_device_{device_};
  CopyQueue from_device_{device_};
  CopyQueue within_{device_};

  std::mutex waiting_;
  Stream awaited_ = device_.create_stream();
};

}  // namespace nabe::device
