#include "net/fabric/traits.h"

#include <algorithm>
#include <initializer_list>

namespace nabe::net::fabric {

bool names(std::string list, std::string_view word) {
  std::ranges::replace(list, ',', ';');
  return (";" + list + ";").find(";" + std::string(word) + ";") != std::string::npos;
}

Traits Traits::of(const std::string& provider) {
  const auto among = [&](std::initializer_list<const char*> layers) -> const char* {
    const auto* found =
        std::ranges::find_if(layers, [&](const char* layer) { return names(provider, layer); });
    return found == layers.end() ? nullptr : *found;
  };
  Traits traits;
  if (among({"cxi", "efa", "gni", "opx", "psm2"})) traits.grade = NABE_NET_TUNED;
  if (among({"tcp", "net", "shm", "sm2", "sockets", "udp"})) traits.grade = NABE_NET_SOFTWARE;
  // psm3 and ucx offer themselves on any Ethernet, and verbs serves the cards that they can use.
  traits.only_on_request =
      among({"shm", "sm2", "sockets", "udp", "ofi_rxd", "ofi_mrail", "lnx", "psm3", "ucx"});
  traits.tcp = among({"tcp", "net"});
  traits.rxm = among({"ofi_rxm"});
  traits.verbs = among({"verbs"}) && traits.rxm;
  traits.locks_memory = among({"verbs", "efa"});
  traits.cannot_wait = among({"psm", "psm2", "psm3", "opx"});
  traits.wants_descriptors = among({"cxi"});
  traits.ignores_call_flags = among({"opx"});
  traits.reaches_devices = traits.verbs || (among({"cxi", "efa"}) && !traits.only_on_request);
  traits.may_stage_devices = among({"efa"});
  traits.guesses_memory_kind = among({"cxi"});
  return traits;
}

}  // namespace nabe::net::fabric
