// Which of libfabric's providers to use, and on which interface.
// The ranking depends only on names, so hosts that have the same providers agree on it.
#pragma once

#include <string>
#include <vector>

#include "net/fabric/handle.h"
#include "net/process_state.h"

namespace nabe::net::fabric {

struct Provider {
  std::string name;
  size_t position;       // in libfabric's own order, which breaks ties
  Handle<fi_info> info;  // of its best interface; null when passed over
  std::string passed_over;
};

// Each provider once: the usable ones first, fastest first. Providers start up in here, and read
// settings that last as long as `state`.
std::vector<Provider> rank_providers(bool loopback_only, SavedProcessState& state);

// The named provider, or the fastest if `name` is null. Throws with the reason if it is not usable.
Handle<fi_info> choose_provider(const char* name, bool loopback_only, SavedProcessState& state);

// Whether its endpoints are listening TCP sockets.
bool runs_over_tcp(const fi_info& info);

// Whether its fi_trywait may agree without looking at the queue, and leave the descriptor readable
// for good after the first completion. Waiting on a wait set for no time does both jobs.
bool trywait_leaves_signal(const fi_info& info);

}  // namespace nabe::net::fabric
