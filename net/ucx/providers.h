// The two providers, "rdma" and "tcp", and the one device that each would use. The user's UCX_TLS
// and UCX_NET_DEVICES narrow the choice. Nothing here opens a socket.
#pragma once

#include <nabe/plugin.h>

#include <string>
#include <vector>

#include "net/process_state.h"

namespace nabe::net::ucx {

inline constexpr const char* kRdma = "rdma";
inline constexpr const char* kTcp = "tcp";

struct Provider {
  const char* name;
  std::string passed_over;  // empty if it is usable
};

struct Device {
  std::string name;  // as UCX_NET_DEVICES has it: "mlx5_0:1" or "eth0"
  std::string card;  // empty for TCP
  std::string ip;    // empty for a card
};

// Fastest first. Both this and choose_device() load UCX.
std::vector<Provider> list_providers(bool loopback_only, SavedProcessState& state);
// Of the cards that were found last.
nabe_net_grade grade_of_cards();
// Throws the reason if the options' provider cannot be used.
Device choose_device(const nabe_net_options& options, SavedProcessState& state);

}  // namespace nabe::net::ucx
