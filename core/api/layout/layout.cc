#include <nabe/layout.h>

#include "core/runtime/context.h"

using namespace nabe;

namespace {

const network::Plugin* plugin(const char* call) {
  const auto* transport = started(call).transports.network();
  return transport ? &transport->plugin() : nullptr;
}

struct Interface {
  std::string name = interface_with(context().job.ip());
};

}  // namespace

const char* nabe_version() { return kVersion; }

const char* nabe_launcher() {
  started(__func__);
  return context().job.launcher()                        ? context().job.launcher()->name.c_str()
         : context().job.host_state().facts().supervised ? "nabe"
                                                         : "none";
}

const char* nabe_network_plugin() {
  const network::Plugin* used = plugin(__func__);
  return used ? used->name().c_str() : nullptr;
}

const char* nabe_network_provider() {
  const network::Plugin* used = plugin(__func__);
  return used ? used->provider().c_str() : nullptr;
}

const char* nabe_network_address() {
  const network::Plugin* used = plugin(__func__);
  return used ? used->info().address_text : nullptr;
}

const char* nabe_network_card() {
  const network::Plugin* used = plugin(__func__);
  return used && used->info().card[0] != '\0' ? used->info().card : nullptr;
}

const char* nabe_network_interface() {
  if (!plugin(__func__)) return nullptr;
  return guarded(__func__, [] { return per_job<Interface>().name.c_str(); });
}

nabe_start_up_counts_t nabe_start_up_counts() {
  const network::Plugin* used = plugin(__func__);
  const FenceCounts& counts = context().job.placement().counts;
  return {counts.fences, counts.bytes_published, counts.records_fetched, counts.bytes_fetched,
          used ? used->addresses().fetches() : 0};
}

const char* nabe_why_apart() {
  started(__func__);
  const Layout& layout = context().job.layout();
  if (layout.neighborhoods.mates()[0] == layout.hosts.mates()[0]) return nullptr;
  return layout.handshake_failed
             ? "it could not reach the host's earlier ranks through a Unix socket; they are "
               "probably in another container, or another user's"
             : "--neighborhood-size or GASNET_SUPERNODE_MAXSIZE limits a neighborhood's size";
}
