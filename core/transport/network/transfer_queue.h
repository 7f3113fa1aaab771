// Starts reads and writes on one open network, and keeps those that it has promised and the plugin
// has refused. Not thread-safe.
#pragma once

#include <deque>

#include "core/transport/network/plugin.h"

namespace nabe::network {

// A read or a write, which its Transfer describes further.
struct Access {
  static Access writing(const Place& place, Bytes from) {
    return {true, place, {const_cast<std::byte*>(from.data()), from.size()}};
  }

  bool writes;
  Place place;
  std::span<std::byte> local;
};

class TransferQueue {
 public:
  explicit TransferQueue(Plugin& plugin) : plugin_(plugin) {}

  // If it starts, the plugin's completion event has the transfer as its cookie.
  bool try_start(const Access& access, Transfer& transfer) {
    const auto& [rank, key, offset] = access.place;
    const uint64_t peer = plugin_.add_peer(rank);
    return peer != NABE_NET_NO_PEER &&
           (access.writes ? plugin_.write(peer, key, offset, access.local, &transfer)
                          : plugin_.read(peer, key, offset, access.local, &transfer));
  }

  void keep(const Access& access, std::unique_ptr<Transfer> transfer) {
    kept_.emplace_back(access, std::move(transfer));
  }
  bool empty() const { return kept_.empty(); }

  // Each gets one try, so that a slow peer's hold up no other's. Calls started(transfer) for those
  // that start, and returns whether any did.
  template <class Started>
  bool retry(Started&& started) {
    const size_t before = kept_.size();
    for (size_t left = before; left != 0; --left, kept_.pop_front()) {
      auto& [access, transfer] = kept_.front();
      if (try_start(access, *transfer)) {
        started(*transfer.release());
      } else {
        keep(access, std::move(transfer));
      }
    }
    return kept_.size() != before;
  }

 private:
  Plugin& plugin_;
  std::deque<std::pair<Access, std::unique_ptr<Transfer>>> kept_;
};

}  // namespace nabe::network
