// The buffers that packets arrive in. Each is posted, being read by the owner, or listed to be
// posted again: the provider may refuse a receive for now, but no buffer is ever lost.
#pragma once

#include <algorithm>

#include "net/fabric/buffers.h"
#include "net/fabric/operations.h"

namespace nabe::net::fabric {

class ReceiveQueue {
 public:
  ReceiveQueue(Endpoint& endpoint, size_t packet_size)
      : endpoint_(endpoint),
        unposted_(std::clamp<size_t>(endpoint.info().rx_attr->size, 1, endpoint.budget().receives)),
        buffers_(endpoint, unposted_.capacity(), packet_size, FI_RECV) {}

  bool all_posted() const { return unposted_.available() == 0; }

  void post_all() {
    while (!all_posted()) {
      Operation* operation = unposted_.take();
      operation->kind = Operation::Kind::kReceive;
      if (!operation->buffer) operation->buffer = buffers_.take();
      const ssize_t result = endpoint_.post([&] {
        return fi_recv(endpoint_.get(), operation->buffer, buffers_.size(), buffers_.descriptor(),
                       FI_ADDR_UNSPEC, operation);
      });
      if (result == 0) continue;
      unposted_.give(operation);
      if (result != -FI_EAGAIN) check(result, "fi_recv");
      return;
    }
  }

  void give_back(Operation* operation) { unposted_.give(operation); }

 private:
  Endpoint& endpoint_;
  Pool<Operation> unposted_;
  Buffers buffers_;
};

}  // namespace nabe::net::fabric
