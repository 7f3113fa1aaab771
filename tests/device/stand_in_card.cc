// The fabric plugin, as if its card could reach the stand-in driver's device memory. It aborts on a
// device address that the contract does not allow.
#include <dlfcn.h>
#include <nabe/device_plugin.h>

#include <cstdlib>
#include <map>
#include <span>

#include "net/cuda/driver.h"
#include "tests/device/stand_in.h"

namespace {

using namespace nabe;

const auto& real = *static_cast<const nabe_net_plugin*>(
    dlsym(dlopen("net/fabric/libnabe-fabric.so", RTLD_NOW), NABE_NET_SYMBOL));

auto& device_windows = *new std::map<nabe_net_window*, std::span<char>>;

bool wanted = false;

void* backing(const void* address) {
  static auto* const find =
      stand_in::find<decltype(stand_in::stand_in_backing)>("stand_in_backing");
  return find(address);
}

// Where the card finds the local side of a transfer.
void* reach(const void* address, size_t size) {
  void* behind = backing(address);
  if (!behind) return const_cast<void*>(address);
  const auto* start = static_cast<const char*>(address);
  for (const auto& [window, memory] : device_windows) {
    if (size >= 1024 && start >= memory.data() && start + size <= memory.data() + memory.size())
      return behind;
  }
  std::abort();
}

nabe_plugin_status expose_device(nabe_net* net, nabe_device_api /*api*/, int /*number*/, void* base,
                                 size_t size, nabe_net_window** window, nabe_net_key* key,
                                 nabe_plugin_error* error) {
  if (!wanted) std::abort();
  net::cuda::Context current = nullptr;
  if (net::cuda::driver().cuCtxPopCurrent_v2(&current) != net::cuda::kSuccess) std::abort();
  net::cuda::driver().cuCtxPushCurrent_v2(current);
  const nabe_plugin_status status = real.expose(net, backing(base), size, 1, window, key, error);
  if (status == NABE_PLUGIN_OK) device_windows[*window] = {static_cast<char*>(base), size};
  return status;
}

nabe_net_plugin table() {
  nabe_net_plugin plugin = real;
  plugin.withdraw = [](nabe_net* net, nabe_net_window* window) {
    device_windows.erase(window);
    real.withdraw(net, window);
  };
  plugin.write = [](nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                    const void* source, size_t size, void* cookie, nabe_plugin_error* error) {
    return real.write(net, peer, key, offset, reach(source, size), size, cookie, error);
  };
  plugin.read = [](nabe_net* net, uint64_t peer, nabe_net_key key, uint64_t offset,
                   void* destination, size_t size, void* cookie, nabe_plugin_error* error) {
    return real.read(net, peer, key, offset, reach(destination, size), size, cookie, error);
  };
  return plugin;
}

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_net_plugin nabe_net_table = table();
extern "C" NABE_PLUGIN_EXPORT const nabe_net_device_plugin nabe_net_device_table = {
    NABE_PLUGIN_VERSION, [](int asked) { wanted = asked; }, expose_device};
