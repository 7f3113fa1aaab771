// The settings that the plugin gives libfabric, and the sizes that follow from them. libfabric
// reads most of them once, at its first call, so they are chosen once a process, before the job is
// known.
#pragma once

#include <nabe/plugin.h>

#include <string>
#include <utility>

#include "net/fabric/operations.h"
#include "net/fabric/traits.h"
#include "net/process_state.h"

namespace nabe::net::fabric {

// Comes before any call that may start libfabric. The user's own values are left alone.
void tune(SavedProcessState& state);

// rxm refuses a peer whose buffers have another size, so with small ones it goes by another name.
std::string public_name(const std::string& provider);

// For a provider over verbs: its name on hosts with the other size, and why this one lacks that.
std::pair<std::string, std::string> other_size_of(const std::string& name);

// What one network may use.
struct Budget {
  // `shared_receives` is whether rxm's connections share one receive queue. Throws if the provider
  // cannot serve the job within the limit on locked memory, or within its completion queue.
  static Budget of(const Traits& traits, const nabe_net_options& options, bool shared_receives);

  size_t receives = kMostReceives;
  size_t transmit_buffers = 128;
  // Lockable memory that is kept for what the provider pins later.
  size_t reserve = 0;
  // An injected packet takes a place in the card's completion queue that the plugin cannot count.
  bool may_inject = true;
};

}  // namespace nabe::net::fabric
