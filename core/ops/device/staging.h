// A pipeline with the buffers that it runs on: pinned for one device, and exposed to the network.
// It works, more slowly, where either is refused.
#pragma once

#include "core/ops/device/device.h"
#include "core/ops/device/pipeline.h"
#include "core/transport/transport.h"

namespace nabe::device {

class Staging {
 public:
  Staging(const Device& device, Transport& network)
      : memory_(std::make_unique_for_overwrite<Memory>()),
        pin_(device.pin(memory_->bytes)),
        window_(network.expose(memory_->bytes, true, {})),
        pipeline_(memory_->bytes) {}

  Pipeline& pipeline() { return pipeline_; }
  const nabe_net_key& key() const { return window_.key; }
  // How a peer names one of the buffers.
  Place place_of(std::span<std::byte> buffer) const {
    return {kNoRank, key(), static_cast<uint64_t>(buffer.data() - memory_->bytes.data())};
  }

 private:
  // It shares no page with the program's memory, whatever the size of pages.
  struct alignas(1 << 16) Memory {
    std::array<std::byte, Pipeline::kMemory> bytes;
  };

  std::unique_ptr<Memory> memory_;
  Held<void> pin_;
  Window window_;
  Pipeline pipeline_;
};

}  // namespace nabe::device
