// What libfabric's manuals say of each provider and fi_getinfo does not.
// It depends only on the name, so every host ranks and treats a provider alike.
#pragma once

#include <nabe/plugin.h>

#include <string>
#include <string_view>

namespace nabe::net::fabric {

// Whether `word` is in a list of providers, or is a layer of one such as "tcp;ofi_rxm".
bool names(std::string list, std::string_view word);

struct Traits {
  static Traits of(const std::string& provider);

  nabe_net_grade grade = NABE_NET_RDMA;
  // The layer that makes it too slow or too local to choose unasked; or null.
  const char* only_on_request = nullptr;
  bool tcp = false;    // its endpoints are listening TCP sockets
  bool verbs = false;  // its endpoints are RDMA listeners, named by IP address
  bool rxm = false;
  // Registered memory counts against RLIMIT_MEMLOCK.
  bool locks_memory = false;
  // Waiting on its descriptor costs a thread that competes with polling, or it has none.
  bool cannot_wait = false;
  // It may refuse read-only local memory, which registering beforehand finds out.
  bool wants_descriptors = false;
  // It takes a write's completion level from the endpoint, whatever the call asks for.
  bool ignores_call_flags = false;
  // With FI_HMEM, its card reads and writes device memory.
  bool reaches_devices = false;
  // It offers FI_HMEM also where the card cannot, and then copies through the host.
  bool may_stage_devices = false;
  // It asks CUDA what an address is, whatever it is told; without CUDA, all are the host's.
  bool guesses_memory_kind = false;
};

}  // namespace nabe::net::fabric
