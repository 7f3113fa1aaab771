#include <nabe/layout.h>

#include "core/config/per_job.h"
#include "core/job/fail.h"
#include "core/job/job.h"
#include "core/link/link.h"
#include "core/runtime/runtime.h"

using namespace nabe;

namespace {

const link::Network* network(const char* call) {
  runtime::require_started(call);
  return link::the_link ? &link::the_link->network() : nullptr;
}

}  // namespace

const char* nabe_version() { return kVersion; }

const char* nabe_launcher() {
  runtime::require_started(__func__);
  return job().launcher()                        ? job().launcher()->name.c_str()
         : job().host_state().facts().supervised ? "nabe"
                                                 : "none";
}

const char* nabe_network_plugin() {
  const link::Network* used = network(__func__);
  return used ? used->plugin().c_str() : nullptr;
}

const char* nabe_network_provider() {
  const link::Network* used = network(__func__);
  return used ? used->provider().c_str() : nullptr;
}

const char* nabe_network_address() {
  const link::Network* used = network(__func__);
  return used ? used->info().address_text : nullptr;
}

const char* nabe_network_card() {
  const link::Network* used = network(__func__);
  return used && used->info().card[0] != '\0' ? used->info().card : nullptr;
}

const char* nabe_network_interface() {
  struct Interface {
    std::string name = interface_with(job().ip());
  };
  if (!network(__func__)) return nullptr;
  return guarded(__func__, [] { return per_job<Interface>().name.c_str(); });
}

nabe_start_up_counts_t nabe_start_up_counts() {
  const link::Network* used = network(__func__);
  const FenceCounts& counts = job().placement().counts;
  return {counts.fences, counts.bytes_published, counts.records_fetched, counts.bytes_fetched,
          used ? used->addresses().fetches() : 0};
}

const char* nabe_why_apart() {
  runtime::require_started(__func__);
  const Layout& layout = job().layout();
  if (layout.neighborhoods.mates()[0] == layout.hosts.mates()[0]) return nullptr;
  return layout.handshake_failed
             ? "it could not reach the host's earlier ranks through a Unix socket; they are "
               "probably in another container, or another user's"
             : "--neighborhood-size or GASNET_SUPERNODE_MAXSIZE limits a neighborhood's size";
}
