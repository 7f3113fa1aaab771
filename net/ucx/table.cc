// The network tables, over UCX: converts arguments, and exceptions to statuses.
#include <nabe/device_plugin.h>
#include <nabe/plugin.h>

#include "net/boundary.h"
#include "net/cards/gpudirect.h"
#include "net/host/descriptors.h"
#include "net/ucx/errors.h"
#include "net/ucx/network.h"

namespace nabe::net::ucx {
namespace {

Network& network_of(nabe_net* net) { return *reinterpret_cast<Network*>(net); }

template <class Work>
nabe_plugin_status call(nabe_plugin_error* error, Work&& work) {
  const OwnCalls own;
  return status_of(error, work);
}

// For whatever loads UCX's modules or opens a device.
void start_up(const std::function<void(SavedProcessState&)>& body) {
  const NewDescriptors descriptors;
  SavedProcessState::around([&](SavedProcessState& state) {
    const OwnCalls own;
    body(state);
  });
}

nabe_plugin_status survey(int loopback_only, nabe_net_surveyor report, void* owner,
                          nabe_plugin_error* error) {
  return status_of(error, [&] {
    std::vector<Provider> providers;
    start_up([&](SavedProcessState& state) { providers = list_providers(loopback_only, state); });
    for (const auto& [name, why] : providers)
      report(owner, name, why.empty() ? nullptr : why.c_str());
  });
}

nabe_plugin_status open(const nabe_net_options* options, nabe_net** net, nabe_net_info* info,
                        nabe_plugin_error* error) {
  return status_of(error, [&] {
    const std::string provider = options->provider ? options->provider : "";
    try {
      start_up([&](SavedProcessState& state) {
        auto network = std::make_unique<Network>(*options, state);
        *info = network->describe();
        *net = reinterpret_cast<nabe_net*>(network.release());
      });
    } catch (const std::runtime_error& failure) {
      throw std::runtime_error("cannot open the provider " + provider + ": " + failure.what());
    }
  });
}

void close(nabe_net* net) {
  const OwnCalls own;
  delete &network_of(net);
}

nabe_plugin_status add_peer(nabe_net* net, const void* address, uint64_t* peer,
                            nabe_plugin_error* error) {
  return status_of(error, [&] { *peer = network_of(net).peers().add(address).index; });
}

nabe_plugin_status send(nabe_net* net, uint64_t peer, const void* packet, size_t size,
                        nabe_plugin_error* error) {
  return call(error, [&] {
    return network_of(net).send(peer, {static_cast<const std::byte*>(packet), size});
  });
}

void hand_out(Window& exposed, nabe_net_window** window, nabe_net_key* key) {
  *key = {exposed.key,
          (exposed.registration ? kRegistered : 0) | (exposed.on_device ? kOnDevice : 0)};
  *window = reinterpret_cast<nabe_net_window*>(&exposed);
}

nabe_plugin_status expose(nabe_net* net, void* base, size_t size, int writable,
                          nabe_net_window** window, nabe_net_key* key, nabe_plugin_error* error) {
  return call(error, [&] {
    hand_out(network_of(net).windows().expose(base, size, writable), window, key);
  });
}

nabe_plugin_status expose_device(nabe_net* net, nabe_device_api api, int /*number*/, void* base,
                                 size_t size, nabe_net_window** window, nabe_net_key* key,
                                 nabe_plugin_error* error) {
  return call(error, [&] {
    if (api != NABE_DEVICE_CUDA)
      throw std::invalid_argument("the UCX plugin knows no device memory but CUDA's");
    hand_out(network_of(net).windows().expose_device(base, size), window, key);
  });
}

void withdraw(nabe_net* net, nabe_net_window* window) {
  const OwnCalls own;
  network_of(net).windows().withdraw(*reinterpret_cast<Window*>(window));
}

template <class Memory>
nabe_plugin_status transfer(nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                            Memory* local, size_t size, void* cookie, nabe_plugin_error* error) {
  return call(error, [&] {
    Network& network = network_of(net);
    auto* bytes = static_cast<std::byte*>(const_cast<void*>(local));
    return network.transfers().start(
        {std::is_const_v<Memory>, &network.peers().usable(peer), key, offset, bytes, size, cookie});
  });
}

unsigned poll(nabe_net* net) {
  const OwnCalls own;
  return network_of(net).poll();
}

int may_sleep(nabe_net* net) {
  const OwnCalls own;
  return network_of(net).may_sleep();
}

nabe_net_grade grade(const char* provider) {
  return std::string_view(provider) == kRdma ? grade_of_cards() : NABE_NET_SOFTWARE;
}

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_net_plugin nabe_net_table = {
    NABE_PLUGIN_VERSION,  survey,         open, close,     add_peer, send, expose, withdraw,
    transfer<const void>, transfer<void>, poll, may_sleep, grade,
};

extern "C" NABE_PLUGIN_EXPORT const nabe_net_device_plugin nabe_net_device_table = {
    .version = NABE_PLUGIN_VERSION,
    .want_devices = want_devices,
    .expose = expose_device,
};

}  // namespace nabe::net::ucx
