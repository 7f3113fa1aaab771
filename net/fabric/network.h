// One open network: sends packets, and turns the provider's completions into the owner's events.
// Events are reported only from poll(). The owner makes one call at a time, so nothing is locked.
#pragma once

#include <nabe/plugin.h>

#include <array>

#include "net/fabric/receive_queue.h"
#include "net/fabric/transfers.h"
#include "net/host/descriptors.h"

namespace nabe::net::fabric {

class Network {
 public:
  Network(Handle<fi_info> provider, const Force& force, const Budget& budget,
          const nabe_net_options& options, std::string no_devices);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  nabe_net_info describe() const;
  Peers& peers() { return peers_; }
  Windows& windows() { return windows_; }
  Transfers& transfers() { return transfers_; }

  // False means "try again"; a failure throws.
  bool send(uint32_t peer, const void* packet, size_t size);
  unsigned poll() noexcept;
  bool may_sleep() noexcept;

 private:
  unsigned drain();
  unsigned complete(const fi_cq_msg_entry& entry);
  unsigned take_error();
  void flush_packets() noexcept;

  nabe_net_events events_;
  ForgottenSockets forgotten_;  // outlives the provider
  Endpoint endpoint_;
  size_t packet_size_;
  Peers peers_;
  Windows windows_;
  ReceiveQueue receives_;
  TransmitQueue transmits_;
  Transfers transfers_;
  size_t packets_in_flight_ = 0;
  std::array<fi_cq_msg_entry, kMostReceives> batch_{};
};

}  // namespace nabe::net::fabric
