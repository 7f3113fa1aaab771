// This machine's cores and NUMA nodes, from hwloc. Loading takes milliseconds, so only a command
// that needs it makes one.
#pragma once

#include <hwloc.h>

#include <memory>
#include <string>
#include <vector>

#include "tools/nabe/commands.h"

namespace nabe::command {

using Cpus = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

class Topology {
 public:
  Topology();

  unsigned count(hwloc_obj_type_t type) const;
  std::string cpu_model() const;

  // What this process may use, as lists such as "0-3,8".
  std::string own_cpus() const;
  std::string own_numa_nodes() const;
  bool bound() const;

  // The CPUs of each core or NUMA node, among those that this process may use.
  std::vector<Cpus> places(Binding binding) const;
  // Throws std::system_error.
  void bind(const Cpus& cpus) const;

 private:
  Cpus binding() const;

  std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> topology_;
};

// The CPUs for each rank. Consecutive ranks get neighbouring places, and share one only when
// there are too few.
std::vector<Cpus> distribute(const std::vector<Cpus>& places, uint32_t ranks, uint32_t each);

}  // namespace nabe::command
