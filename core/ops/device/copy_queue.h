// Copies in flight on one of a device's streams, and the counters that wait for them.
// Not thread-safe.
#pragma once

#include <deque>
#include <vector>

#include "core/ops/device/device.h"
#include "core/progress/event.h"

namespace nabe::device {

class CopyQueue {
 public:
  explicit CopyQueue(const Device& device) : device_(device), stream_(device.create_stream()) {}

  // Raises the completion's counters; a later poll lowers them.
  void start(void* to, const void* from, size_t size, const Completion& completion);
  // Returns whether any copy has finished.
  bool poll();
  bool busy() const { return !marked_.empty() || !latest_.empty(); }

 private:
  using Counters = std::vector<Counter*>;
  struct Batch {
    Marker end;
    Counters counters;
  };

  void end_batch();

  const Device& device_;
  Stream stream_;
  std::deque<Batch> marked_;
  // The copies after the last marker, which have finished once the stream is idle.
  Counters latest_;
  size_t latest_bytes_ = 0;
  bool latest_awaited_ = false;
  std::vector<Marker> spare_;
};

}  // namespace nabe::device
