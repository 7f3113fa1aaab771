// One open device, with all that copies to and from it. It closes when the last kind, segment,
// mapping or copy that uses it has gone.
#pragma once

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
  void copy_and_wait(void* to, const void* from, size_t size);

  // The rest need Progress's lock. The first two raise the completion's counters.
  void start_copy(Way way, std::byte* on_device, std::span<std::byte> on_host,
                  const Completion& completion);
  void start_copy(std::byte* to, const std::byte* from, size_t size, const Completion& completion) {
    within_.start(to, from, size, completion);
  }
  Staging& staging(Side side);
  // Completes a transfer that lacks only the step on the device's side, and adds it.
  void stage(Side side, Way way, std::byte* on_device, StagedTransfer transfer);
  // Returns whether anything moved.
  bool advance();
  bool busy() const;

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
