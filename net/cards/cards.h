// Which of a host's network cards a rank uses: one of the nearest to its CPUs, with equally near
// cards shared evenly. Every rank of the host works out the same assignment, without a message.
#pragma once

#include <nabe/plugin.h>

#include <span>
#include <string>

namespace nabe::net {

// A card that hwloc finds by neither field is equally near to every rank.
struct Card {
  std::string name;              // hwloc's OS device, such as "mlx5_0"
  std::string pci_address = {};  // such as "0000:3b:00.0", or empty
};

// The index of this rank's card. `cards` is not empty, and may be in any order. If the options list
// no ranks, the calling thread's CPUs decide. With one card, hwloc is not consulted.
size_t choose_card(std::span<const Card> cards, const nabe_net_options& options);

}  // namespace nabe::net
