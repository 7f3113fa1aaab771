// The fabric plugin, with a fault. FAULTY_PLUGIN gives the real one's path, and FAULT is one of:
// stop, before the first packet; mute; deaf, to rank 6; damage; unexposed, for all memory; shut,
// for the first provider that is opened; and shut_all.
#include <dlfcn.h>
#include <nabe/plugin.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace {

const auto& real = *static_cast<const nabe_net_plugin*>(
    dlsym(dlopen(getenv("FAULTY_PLUGIN"), RTLD_NOW), NABE_NET_SYMBOL));

bool fault_is(const char* name) { return getenv("FAULT") && strcmp(getenv("FAULT"), name) == 0; }

nabe_plugin_status send(nabe_net* net, uint64_t peer, const void* packet, size_t size,
                        nabe_plugin_error* error) {
  static bool first = true;
  if (std::exchange(first, false) && fault_is("stop")) kill(getpid(), SIGSTOP);
  if (fault_is("mute")) return NABE_PLUGIN_OK;
  std::string bytes(static_cast<const char*>(packet), size);
  constexpr size_t kFirstRecordsClass = 52;
  if (fault_is("damage") && size > kFirstRecordsClass) bytes[kFirstRecordsClass] = 99;
  return real.send(net, peer, bytes.data(), size, error);
}

nabe_plugin_status refuse(nabe_plugin_error* error) {
  *error = {"the card is on fire"};
  return NABE_PLUGIN_FAILED;
}

nabe_plugin_status open(const nabe_net_options* options, nabe_net** net, nabe_net_info* info,
                        nabe_plugin_error* error) {
  static bool first = true;
  if ((std::exchange(first, false) && fault_is("shut")) || fault_is("shut_all"))
    return refuse(error);
  static nabe_net_events events;
  events = options->events;
  nabe_net_options changed = *options;
  changed.events.received = [](void* owner, const void* packet, size_t size) {
    constexpr size_t kSource = 16;
    if (!fault_is("deaf") || static_cast<const char*>(packet)[kSource] != 6)
      events.received(owner, packet, size);
  };
  return real.open(&changed, net, info, error);
}

nabe_plugin_status expose(nabe_net* net, void* base, size_t size, int writable,
                          nabe_net_window** window, nabe_net_key* key, nabe_plugin_error* error) {
  if (fault_is("unexposed")) return refuse(error);
  return real.expose(net, base, size, writable, window, key, error);
}

nabe_net_plugin table() {
  nabe_net_plugin plugin = real;
  plugin.send = send;
  plugin.open = open;
  plugin.expose = expose;
  return plugin;
}

}  // namespace

extern "C" NABE_PLUGIN_EXPORT const nabe_net_plugin nabe_net_table = table();
