// A pipeline with the buffers that it runs on: pinned for one device, and exposed to the network.
// It works, more slowly, where either is refused.
#pragma once

#include "core/device/device.h"
#include "core/device/pipeline.h"
#include "core/link/link.h"

namespace nabe::device {

class Staging {
 public:
  explicit Staging(const Device& device)
      : memory_(std::make_unique_for_overwrite<Memory>()),
        pin_(device.pin(memory_->bytes)),
        pipeline_(memory_->bytes) {
    if (link::the_link) window_ = link::the_link->expose(memory_->bytes, true, key_);
  }
  Staging(const Staging&) = delete;
  // A link that has gone has taken its windows along.
  ~Staging() {
    if (window_ && link::the_link) link::the_link->withdraw(window_);
  }

  Pipeline& pipeline() { return pipeline_; }
  bool is_exposed() const { return link::is_exposed(key_); }
  // How a peer names one of the buffers.
  link::Place place_of(std::span<std::byte> buffer) const {
    return {kNoRank, key_, static_cast<uint64_t>(buffer.data() - memory_->bytes.data())};
  }

 private:
  // It shares no page with the program's memory, whatever the size of pages.
  struct alignas(1 << 16) Memory {
    std::array<std::byte, Pipeline::kMemory> bytes;
  };

  std::unique_ptr<Memory> memory_;
  Held<void> pin_;
  nabe_net_window* window_ = nullptr;
  nabe_net_key key_ = link::kUnexposed;
  Pipeline pipeline_;
};

}  // namespace nabe::device
