// The network tables, over libfabric: converts arguments, and exceptions to statuses.
#include <nabe/device_plugin.h>
#include <nabe/plugin.h>

#include "net/boundary.h"
#include "net/cards/gpudirect.h"
#include "net/fabric/opening.h"
#include "net/fabric/placement.h"
#include "net/host/descriptors.h"

namespace nabe::net::fabric {
namespace {

// For whatever may start a provider.
void in_quarantine(const std::function<void(SavedProcessState&)>& body) {
  const NewDescriptors descriptors;
  SavedProcessState::around([&](SavedProcessState& state) {
    tune(state);
    body(state);
  });
}

nabe_plugin_status survey(int loopback_only, nabe_net_surveyor report, void* owner,
                          nabe_plugin_error* error) {
  return status_of(error, [&] {
    Force::from_environment();  // A misspelling is refused once, not once for each provider.
    std::vector<Provider> providers;
    in_quarantine([&](SavedProcessState&) { providers = rank_providers(loopback_only); });
    for (const Provider& provider : providers) {
      report(owner, provider.name.c_str(),
             provider.offers.empty() ? provider.passed_over.c_str() : nullptr);
    }
  });
}

nabe_plugin_status open(const nabe_net_options* options, nabe_net** net, nabe_net_info* info,
                        nabe_plugin_error* error) {
  return status_of(error, [&] {
    const Force force = Force::from_environment();
    try {
      in_quarantine([&](SavedProcessState& state) {
        const Handle<fi_info> offer =
            choose_offer(rank_providers(options->loopback_only), *options);
        auto network = open_network(*offer, force, *options, state);
        *info = network->describe();
        *net = network.release();
      });
    } catch (const std::runtime_error& failure) {
      const std::string which =
          options->provider ? std::string("the provider ") + options->provider : "a provider";
      throw std::runtime_error("cannot open " + which + ": " + failure.what());
    }
  });
}

void close(nabe_net* net) { delete net; }

nabe_plugin_status add_peer(nabe_net* net, const void* address, uint64_t* peer,
                            nabe_plugin_error* error) {
  return status_of(error, [&] { *peer = net->peers().add(address); });
}

nabe_plugin_status send(nabe_net* net, uint64_t peer, const void* packet, size_t size,
                        nabe_plugin_error* error) {
  return status_of(error, [&] { return net->send(net->peers().checked(peer), packet, size); });
}

nabe_plugin_status expose(nabe_net* net, void* base, size_t size, int writable,
                          nabe_net_window** window, nabe_net_key* key, nabe_plugin_error* error) {
  return status_of(error, [&] { *window = net->windows().expose(base, size, writable, *key); });
}

nabe_plugin_status expose_device(nabe_net* net, nabe_device_api api, int number, void* base,
                                 size_t size, nabe_net_window** window, nabe_net_key* key,
                                 nabe_plugin_error* error) {
  return status_of(error, [&] {
    if (api != NABE_DEVICE_CUDA)
      throw std::invalid_argument("the fabric plugin knows no device memory but CUDA's");
    *window = net->windows().expose_device(number, base, size, *key);
  });
}

void withdraw(nabe_net* net, nabe_net_window* window) { net->windows().withdraw(window); }

template <Direction direction, class Memory>
nabe_plugin_status transfer(nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                            Memory* local, size_t size, void* cookie, nabe_plugin_error* error) {
  return status_of(error, [&] {
    return net->transfers().start(
        {direction, net->peers().checked(peer), key.key, key.origin + offset,
         static_cast<std::byte*>(const_cast<void*>(local)), size, cookie});
  });
}

unsigned poll(nabe_net* net) { return net->poll(); }

int may_sleep(nabe_net* net) { return net->may_sleep(); }

nabe_net_grade grade(const char* provider) { return Traits::of(provider).grade; }

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_net_plugin nabe_net_table = {
    .version = NABE_PLUGIN_VERSION,
    .survey = survey,
    .open = open,
    .close = close,
    .add_peer = add_peer,
    .send = send,
    .expose = expose,
    .withdraw = withdraw,
    .write = transfer<Direction::kWrite, const void>,
    .read = transfer<Direction::kRead, void>,
    .poll = poll,
    .may_sleep = may_sleep,
    .grade = grade,
};

extern "C" NABE_PLUGIN_EXPORT const nabe_net_device_plugin nabe_net_device_table = {
    .version = NABE_PLUGIN_VERSION,
    .want_devices = want_devices,
    .expose = expose_device,
};

}  // namespace nabe::net::fabric
