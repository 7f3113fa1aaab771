// Reads one of GASNet's "topology-aware" families of variables, such as GASNET_OFI_DEVICE, in which
// BASE_TYPE says what is counted and BASE_n serves the ranks in the n-th of those.
#pragma once

#include <nabe/plugin.h>

#include <string>

namespace nabe::net {

struct CardSetting {
  std::string variable;  // the member of the family that applies to this rank
  std::string value;     // empty if it is not set
};

// Throws if some BASE_n is set and BASE_TYPE cannot be used.
CardSetting read_card_setting(const std::string& base, const nabe_net_options& options);

}  // namespace nabe::net
