// Who may write a receiver's lanes. A lane is free, then leased, then returned, then free again.
// Only the receiver frees it, and only once it is empty, so each lease starts on an empty lane.
#pragma once

#include <atomic>
#include <bit>
#include <optional>

#include "pshm/message.h"

namespace nabe::pshm {

class Leases {
 public:
  static constexpr unsigned kLanesPerChannel = 8;
  static constexpr unsigned kLanes = kChannels * kLanesPerChannel;

  // A snapshot. Zero means that no lane needs a look.
  struct State {
    uint32_t bits;
    uint32_t in_use() const { return bits & ((1U << kLanes) - 1); }
    uint32_t returned() const { return bits >> kLanes; }
  };

  // Pairs with the release in give_back(): whoever sees a return sees the lane's last message.
  State state() const { return {bits_.load(std::memory_order_acquire)}; }

  std::optional<unsigned> take(Channel channel) {
    uint32_t bits = bits_.load(std::memory_order_relaxed);
    while (const uint32_t vacant = ~bits & lanes_of(channel)) {
      const unsigned lane = std::countr_zero(vacant);
      // Pairs with the release in recycle().
      if (bits_.compare_exchange_weak(bits, bits | 1U << lane, std::memory_order_acquire)) {
        return lane;
      }
    }
    return std::nullopt;
  }

  void give_back(unsigned lane) {
    bits_.fetch_or(1U << (kLanes + lane), std::memory_order_release);
  }

  void recycle(unsigned lane) {
    bits_.fetch_and(~(1U << lane | 1U << (kLanes + lane)), std::memory_order_release);
  }

  static constexpr uint32_t lanes_of(Channel channel) {
    return ((1U << kLanesPerChannel) - 1) << index(channel) * kLanesPerChannel;
  }

 private:
  std::atomic<uint32_t> bits_{0};
};

}  // namespace nabe::pshm
