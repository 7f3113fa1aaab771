// Admits outgoing operations, and lends each its context and buffer until it completes.
// No peer gets more than a share of either, so one that stops polling does not block the others.
#pragma once

#include <algorithm>

#include "net/fabric/buffers.h"
#include "net/fabric/operations.h"
#include "net/fabric/peers.h"

namespace nabe::net::fabric {

class TransmitQueue {
 public:
  TransmitQueue(Endpoint& endpoint, Peers& peers, size_t buffer_size)
      : endpoint_(endpoint),
        peers_(peers),
        operations_(std::clamp<size_t>(endpoint.info().tx_attr->size, 4, kMostTransmits)),
        buffers_(endpoint, std::min(endpoint.budget().transmit_buffers, operations_.capacity()),
                 buffer_size, FI_SEND | FI_READ | FI_WRITE) {}

  size_t capacity() const { return operations_.capacity(); }
  const Buffers& buffers() const { return buffers_; }

  // Has `post` fill in an operation and post it. False means "try again"; a failure throws.
  template <class Post>
  bool submit(Operation::Kind kind, uint32_t peer, bool buffered, Post post) {
    Peer& state = peers_[peer];
    if (!has_room(state, buffered)) return peers_.accepted(peer, -FI_EAGAIN);
    Operation* operation = operations_.take();
    operation->kind = kind;
    operation->peer = peer;
    operation->buffer = buffered ? buffers_.take() : nullptr;
    ++state.operations;
    state.buffers += buffered;
    const ssize_t result = endpoint_.post([&] { return post(*operation, state.address); });
    if (result != 0) retire(operation);
    return peers_.accepted(peer, result);
  }

  void retire(Operation* operation) {
    Peer& state = peers_[operation->peer];
    --state.operations;
    if (operation->buffer) {
      --state.buffers;
      buffers_.give(operation->buffer);
    }
    operations_.give(operation);
  }

 private:
  bool has_room(const Peer& peer, bool buffered) const {
    // A peer may hold as much as it leaves free, so several slow ones leave some too.
    return peer.operations < operations_.available() &&
           (!buffered || peer.buffers < buffers_.available());
  }

  Endpoint& endpoint_;
  Peers& peers_;
  Pool<Operation> operations_;
  Buffers buffers_;
};

}  // namespace nabe::net::fabric
