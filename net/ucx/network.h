// One open network: hands each message to the part that it is for, and reports to the owner only
// from poll(). The owner makes one call at a time, so nothing is locked.
#pragma once

#include "net/ucx/responder.h"
#include "net/ucx/transfers.h"

namespace nabe::net::ucx {

class Network {
 public:
  Network(const nabe_net_options& options, SavedProcessState& state);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  nabe_net_info describe() const;
  Peers& peers() { return peers_; }
  Windows& windows() { return windows_; }
  Transfers& transfers() { return transfers_; }

  // False means "try again"; a failure throws.
  bool send(uint64_t peer, Bytes packet);
  unsigned poll() noexcept;
  bool may_sleep();

 private:
  template <Message kKind>
  void listen_for();
  void hear(Message kind, Bytes header, Bytes body);
  void report_losses();
  void report_failure(uint64_t peer, const char* why);

  nabe_net_events events_;
  size_t packet_size_;
  Worker worker_;
  Peers peers_{worker_};
  Windows windows_{worker_};
  RemoteKeys keys_{peers_};
  Responder responder_{peers_, windows_, worker_.piece_size()};
  Transfers transfers_{worker_, peers_, windows_, keys_};
  bool polling_ = false;
  unsigned reported_ = 0;  // by this poll
};

}  // namespace nabe::net::ucx
