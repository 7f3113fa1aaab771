#include "tools/nabe/topology.h"

#include <algorithm>
#include <system_error>

namespace nabe::command {
namespace {

Cpus empty_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

void check(int result, const char* what) {
  if (result != 0) throw std::system_error(errno, std::generic_category(), what);
}

std::string as_list(const Cpus& set) {
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, set.get()), ' ');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, set.get());
  return text;
}

}  // namespace

Topology::Topology() : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  check(hwloc_topology_init(&topology), "cannot start hwloc");
  topology_.reset(topology);
  check(hwloc_topology_load(topology), "cannot read this machine's topology");
}

unsigned Topology::count(hwloc_obj_type_t type) const {
  return std::max(hwloc_get_nbobjs_by_type(topology_.get(), type), 0);
}

std::string Topology::cpu_model() const {
  hwloc_obj_t package = hwloc_get_obj_by_type(topology_.get(), HWLOC_OBJ_PACKAGE, 0);
  const char* model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  return model ? model : "";
}

Cpus Topology::binding() const {
  Cpus cpus = empty_set();
  check(hwloc_get_cpubind(topology_.get(), cpus.get(), HWLOC_CPUBIND_THREAD),
        "cannot read the CPU binding");
  return cpus;
}

std::string Topology::own_cpus() const { return as_list(binding()); }

std::string Topology::own_numa_nodes() const {
  const Cpus nodes = empty_set();
  hwloc_cpuset_to_nodeset(topology_.get(), binding().get(), nodes.get());
  return as_list(nodes);
}

bool Topology::bound() const {
  return !hwloc_bitmap_isincluded(hwloc_topology_get_allowed_cpuset(topology_.get()),
                                  binding().get());
}

std::vector<Cpus> Topology::places(Binding kind) const {
  const int depth = kind == Binding::kNuma
                        ? HWLOC_TYPE_DEPTH_NUMANODE
                        : hwloc_get_type_or_below_depth(topology_.get(), HWLOC_OBJ_CORE);
  const Cpus left = binding();
  std::vector<Cpus> places;
  for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_depth(topology_.get(), depth, at));) {
    Cpus cpus = empty_set();
    hwloc_bitmap_and(cpus.get(), at->cpuset, left.get());
    hwloc_bitmap_andnot(left.get(), left.get(), cpus.get());  // NUMA nodes can share CPUs
    if (!hwloc_bitmap_iszero(cpus.get())) places.push_back(std::move(cpus));
  }
  if (places.empty()) throw std::runtime_error("hwloc finds no CPU to bind to");
  return places;
}

void Topology::bind(const Cpus& cpus) const {
  check(hwloc_set_cpubind(topology_.get(), cpus.get(), HWLOC_CPUBIND_THREAD), "cannot bind");
}

std::vector<Cpus> distribute(const std::vector<Cpus>& places, uint32_t ranks, uint32_t each) {
  const size_t width = std::min<size_t>(each, places.size());
  const size_t groups = places.size() / width;
  std::vector<Cpus> shares;
  for (size_t rank = 0; rank < ranks; ++rank) {
    const size_t group = ranks <= groups ? rank : rank * groups / ranks;
    hwloc_bitmap_t share = shares.emplace_back(empty_set()).get();
    for (size_t i = 0; i < width; ++i)
      hwloc_bitmap_or(share, share, places[group * width + i].get());
  }
  return shares;
}

}  // namespace nabe::command
