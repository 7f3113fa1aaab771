#include "net/cards/cards.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "net/cards/topology.h"

namespace nabe::net {
namespace {

using Indices = std::vector<size_t>;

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
