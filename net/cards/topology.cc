#include "net/cards/topology.h"

#include <new>

namespace nabe::net {

Cpus no_cpus() {
  Cpus cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!cpus) throw std::bad_alloc();
  return cpus;
}

Topology load_topology() {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) return {nullptr, hwloc_topology_destroy};
  Topology topology(handle, hwloc_topology_destroy);
  hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_type_filter(handle, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(handle, HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // The first moves the thread from CPU to CPU, and the others start GPU drivers or open displays.
  for (const char* component : {"x86", "cuda", "nvml", "rsmi", "levelzero", "opencl", "gl"}) {
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, component);
  }
  if (hwloc_topology_load(handle) != 0) topology.reset();
  return topology;
}

Cpus cpus_of_rank(hwloc_topology_t topology, const nabe_net_options& options, size_t rank) {
  Cpus cpus = no_cpus();
  if (options.host_ranks == 0) {
    hwloc_get_cpubind(topology, cpus.get(), HWLOC_CPUBIND_THREAD);
  } else {
    static_assert(sizeof(unsigned long) == sizeof(uint64_t));
    hwloc_bitmap_from_ulongs(cpus.get(), NABE_NET_CPU_WORDS, options.host_cpus[rank].words);
  }
  hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
  hwloc_bitmap_and(cpus.get(), cpus.get(), all);
  if (hwloc_bitmap_iszero(cpus.get())) hwloc_bitmap_copy(cpus.get(), all);
  return cpus;
}

}  // namespace nabe::net
