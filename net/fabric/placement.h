// Where a rank opens its provider: on which card, or for TCP at which address.
// Only the fastest cards are shared out, so that no rank lands on a management port.
#pragma once

#include <nabe/plugin.h>

#include "net/fabric/providers.h"

namespace nabe::net::fabric {

// The offer that this rank takes of options.provider, or of the first provider if that is null.
// Throws with the reason if there is none.
Handle<fi_info> choose_offer(const std::vector<Provider>& providers,
                             const nabe_net_options& options);

}  // namespace nabe::net::fabric
