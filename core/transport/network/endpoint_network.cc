#include "core/transport/network/endpoint_network.h"

#include <mutex>

namespace nabe::network {
namespace {

constexpr uint32_t kMostInFlight = 256;

}  // namespace

EndpointNetwork::EndpointNetwork(const Plugin& first, std::function<void()> started)
    : started_(std::move(started)), plugin_(first, events_for(this)) {}

nabe_net_events EndpointNetwork::events_for(EndpointNetwork* network) {
  return {
      network,
      [](void* /*self*/, const void* /*packet*/, size_t /*size*/) {},
      [](void* self, void* cookie) {
        const std::unique_ptr<Transfer> transfer(static_cast<Transfer*>(cookie));
        --static_cast<EndpointNetwork*>(self)->in_flight_;
        lower(transfer->local);
        lower(transfer->done);
      },
      [](void* self, uint64_t peer, const char* why) {
        static_cast<EndpointNetwork*>(self)->plugin_.report(peer, why);
      },
  };
}

bool EndpointNetwork::try_transfer(const Access& access, std::unique_ptr<Transfer>& transfer) {
  if (in_flight_ >= kMostInFlight) return false;
  ++in_flight_;
  raise(transfer->done);
  raise(transfer->local);
  lock_.run([this, access, taken = std::move(transfer)] mutable {
    if (transfers_.try_start(access, *taken)) {
      std::ignore = taken.release();  // its completion takes it back
    } else {
      transfers_.keep(access, std::move(taken));
    }
  });
  started_();
  return true;
}

bool EndpointNetwork::poll() {
  if (!is_busy()) return false;
  const Lock lock(lock_, std::try_to_lock);
  if (!lock) return false;
  const bool completed = plugin_.poll() != 0;
  return transfers_.retry([](const Transfer& /*started*/) {}) || completed;
}

Window EndpointNetwork::expose(std::span<std::byte> memory) {
  const Lock lock(lock_);
  Window window = plugin_.expose(memory, true, {});
  window.handle.get_deleter().rdma = this;
  return window;
}

void EndpointNetwork::withdraw(nabe_net_window* window) {
  const Lock lock(lock_);
  plugin_.withdraw(window);
}

void EndpointNetwork::close() {
  if (lock_.try_lock()) plugin_.close();
}

}  // namespace nabe::network
