// This rank's transports, and the one place that chooses between them for a peer.
#pragma once

#include "core/transport/network/network_transport.h"
#include "core/transport/shm/shm_transport.h"

namespace nabe {

class Transports {
 public:
  Transports(Job& job, Lifetime& lifetime, const Directory& directory, Engine& engine,
             DeferredWork& deferred, Receiver& receiver)
      : directory_(directory), shm_(job, lifetime, directory, engine, deferred, receiver) {}

  // Collective, in a job of several neighborhoods. Throws.
  void connect(Job& job, const LocalCpus& local, Engine& engine, Receiver& receiver) {
    owned_ = std::make_unique<network::NetworkTransport>(job, local, engine, receiver);
    network_ = owned_.get();
  }
  // After this, nothing more reaches the receiver unless a thread polls.
  void stop_threads() {
    shm_.stop_thread();
    if (network()) network()->stop_thread();
  }

  // Calls use(transport) with the transport's own type, so that shared memory costs no virtual
  // call.
  template <class Use>
  [[gnu::always_inline]] decltype(auto) visit(const Peer& peer, Use&& use) {
    return is_neighbour(peer) ? use(shm_) : use(*network());
  }
  Transport& to(const Peer& peer) {
    return visit(peer, [](Transport& transport) -> Transport& { return transport; });
  }
  Transport& to(Rank rank) { return to(directory_.peer(rank)); }
  // For what is meant for every peer: the network, if there is one.
  Transport& widest() { return network() ? static_cast<Transport&>(*network()) : shm_; }
  // Null until it is connected. The acquire pairs with connect(), for the watcher thread's sake.
  network::NetworkTransport* network() const { return network_.load(std::memory_order_acquire); }

 private:
  const Directory& directory_;
  ShmTransport shm_;
  std::unique_ptr<network::NetworkTransport> owned_;
  std::atomic<network::NetworkTransport*> network_ = nullptr;
};

}  // namespace nabe
