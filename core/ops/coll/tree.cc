#include "core/ops/coll/tree.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace nabe::coll {
namespace {

using Places = std::vector<uint32_t>;

// The places that agree in the first `depth` parts of their locality.
std::vector<Places> by_locality(const Places& places, std::span<const Tree::Locality> members,
                                size_t depth) {
  std::map<Tree::Locality, Places> alike;
  for (const uint32_t place : places) {
    Tree::Locality shared = {};
    std::copy_n(members[place].begin(), depth, shared.begin());
    alike[shared].push_back(place);
  }
  std::vector<Places> groups;
  groups.reserve(alike.size());
  for (auto& [shared, group] : alike) groups.push_back(std::move(group));
  return groups;
}

// Divides a parent's descendants among at most `most` children, each the first of its part.
std::vector<Places> divide(const Places& places, std::span<const Tree::Locality> members,
                           size_t most) {
  std::vector<Places> units;
  for (size_t depth = Tree::Locality().size(); depth != 0 && places.size() > most; --depth) {
    std::vector<Places> groups = by_locality(places, members, depth);
    if (groups.size() == 1) break;
    units = std::move(groups);
    if (units.size() <= most) break;
  }
  // As few parts as leave each child no more than it can read itself.
  const size_t count = !units.empty() ? std::min(units.size(), most)
                       : places.size() <= most
                           ? places.size()
                           : std::min(std::max<size_t>(places.size() / (most + 1) + 1, 2), most);
  if (units.empty()) {
    for (const uint32_t place : places) units.push_back({place});
  }
  std::vector<Places> parts(count);
  for (size_t i = 0; i < units.size(); ++i) parts[i * count / units.size()].append_range(units[i]);
  for (Places& part : parts) std::ranges::sort(part);
  std::ranges::sort(parts);
  return parts;
}

}  // namespace

Tree::Tree(std::span<const Locality> members, uint32_t me, uint32_t most_children) {
  Places subtree(members.size());
  std::ranges::iota(subtree, 0);
  for (;;) {
    const uint32_t head = subtree.front();
    subtree.erase(subtree.begin());
    const std::vector<Places> parts = divide(subtree, members, most_children);
    siblings = std::exchange(children, {});
    for (const Places& part : parts) children.push_back(part.front());
    if (head == me) return;
    parent = head;
    subtree = *std::ranges::find_if(
        parts, [me](const Places& part) { return std::ranges::binary_search(part, me); });
  }
}

}  // namespace nabe::coll
