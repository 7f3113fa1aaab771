// The machine as hwloc sees it, with its PCI devices, and the CPUs of the host's ranks.
// It is the whole machine, so ranks in different control groups see the same one.
#pragma once

#include <hwloc.h>
#include <nabe/plugin.h>

#include <memory>

namespace nabe::net {

using Cpus = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// Null if the machine cannot be read.
Topology load_topology();

Cpus no_cpus();

// Never empty: a rank that names none of the machine's CPUs may run on all. If the options list no
// ranks, these are the calling thread's.
Cpus cpus_of_rank(hwloc_topology_t topology, const nabe_net_options& options, size_t rank);

}  // namespace nabe::net
