#include "net/cards/cards.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

namespace nabe::net {
namespace {

using Cpus = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Indices = std::vector<size_t>;

Cpus no_cpus() {
  Cpus cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!cpus) throw std::bad_alloc();
  return cpus;
}

// Null if the machine cannot be read.
Topology load_topology() {
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) return {nullptr, hwloc_topology_destroy};
  Topology topology(handle, hwloc_topology_destroy);
  // Ranks in different control groups must still see the same machine.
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

// The CPUs of the part of the machine that the card is attached to.
hwloc_const_cpuset_t cpus_beside(hwloc_topology_t topology, const Card& card) {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, card.pci_address.c_str());
  for (hwloc_obj_t at = nullptr; !device && (at = hwloc_get_next_osdev(topology, at));) {
    if (at->name && at->name == card.name) device = at;
  }
  return (device ? hwloc_get_non_io_ancestor_obj(topology, device) : hwloc_get_root_obj(topology))
      ->cpuset;
}

// The size of the smallest part of the machine that holds both; then whether they lie apart.
std::pair<int, bool> distance(hwloc_topology_t topology, hwloc_const_cpuset_t rank,
                              hwloc_const_cpuset_t card) {
  const Cpus both = no_cpus();
  hwloc_bitmap_or(both.get(), rank, card);
  hwloc_obj_t part = hwloc_get_obj_covering_cpuset(topology, both.get());
  return {hwloc_bitmap_weight((part ? part : hwloc_get_root_obj(topology))->cpuset),
          !hwloc_bitmap_intersects(rank, card)};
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

Indices first_indices(size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// For each rank, the cards that are nearest to it, in the order of their names.
std::vector<Indices> nearest_cards(std::span<const Card> cards, const nabe_net_options& options) {
  Indices by_name = first_indices(cards.size());
  std::ranges::stable_sort(by_name, {}, [&](size_t card) { return cards[card].name; });
  std::vector<Indices> nearest(std::max(options.host_ranks, 1U), by_name);
  const Topology topology = load_topology();
  if (!topology) return nearest;

  std::vector<hwloc_const_cpuset_t> places;
  for (const Card& card : cards) places.push_back(cpus_beside(topology.get(), card));
  for (size_t rank = 0; rank < nearest.size(); ++rank) {
    const Cpus cpus = cpus_of_rank(topology.get(), options, rank);
    const auto to = [&](size_t card) { return distance(topology.get(), cpus.get(), places[card]); };
    const auto least = to(std::ranges::min(by_name, {}, to));
    std::erase_if(nearest[rank], [&](size_t card) { return to(card) != least; });
  }
  return nearest;
}

}  // namespace

size_t choose_card(std::span<const Card> cards, const nabe_net_options& options) {
  if (cards.empty()) throw std::invalid_argument("there is no network card to choose from");
  if (cards.size() == 1) return 0;
  const std::vector<Indices> nearest = nearest_cards(cards, options);
  if (options.host_ranks == 0) return nearest[0][options.host_index % nearest[0].size()];

  // Ranks with the least choice go first, so that the others can even out the load.
  Indices ranks = first_indices(nearest.size());
  std::ranges::stable_sort(ranks, {}, [&](size_t rank) { return nearest[rank].size(); });
  std::vector<uint32_t> users(cards.size());
  for (const size_t rank : ranks) {
    const size_t card = std::ranges::min(nearest[rank], {}, [&](size_t at) { return users[at]; });
    if (rank == options.host_index) return card;
    ++users[card];
  }
  throw std::invalid_argument("host_index " + std::to_string(options.host_index) +
                              " is not below host_ranks " + std::to_string(options.host_ranks));
}

}  // namespace nabe::net
