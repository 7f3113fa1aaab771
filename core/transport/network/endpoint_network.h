// A further opening of the plugin, for the puts and gets that a further endpoint starts. It has its
// own lock, connections and completion queue, so threads with an endpoint each share none of those.
// Its transfers go to the peers' first networks, and nothing is ever sent to it.
#pragma once

#include "core/transport/network/combining_lock.h"
#include "core/transport/network/transfer_queue.h"

namespace nabe::network {

class EndpointNetwork final : public Rdma {
 public:
  // `started` is called after each transfer has been accepted, with no lock held. Throws.
  EndpointNetwork(const Plugin& first, std::function<void()> started);

  bool try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer) override {
    return try_transfer(Access::writing(place, from), transfer);
  }
  bool try_read(const Place& place, std::span<std::byte> to,
                std::unique_ptr<Transfer>& transfer) override {
    return try_transfer({false, place, to}, transfer);
  }
  bool prefers_packets(Rank /*rank*/, size_t size) override {
    return size <= plugin_.most_shared() && is_busy();
  }
  void withdraw(nabe_net_window* window) override;

  // Lets the card use the memory as a transfer's local side without a copy.
  Window expose(std::span<std::byte> memory);

  // Only then does it need polling.
  bool is_busy() const { return in_flight_ != 0; }
  // Returns whether anything moved. It does not wait for a thread that is using the network.
  bool poll();
  // It keeps the lock. It does nothing if another thread has that.
  void close();

 private:
  using Lock = std::unique_lock<CombiningLock>;

  static nabe_net_events events_for(EndpointNetwork* network);
  bool try_transfer(const Access& access, std::unique_ptr<Transfer>& transfer);

  CombiningLock lock_;
  std::atomic<uint32_t> in_flight_ = 0;
  std::function<void()> started_;
  Plugin plugin_;
  TransferQueue transfers_{plugin_};
};

}  // namespace nabe::network
