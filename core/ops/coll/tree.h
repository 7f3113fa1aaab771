// One member's links in a tree over a board, along which small data is combined. A parent's place
// is below its children's, so the leader is the root, and waits along different trees form no
// cycle.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace nabe::coll {

struct Tree {
  // A member reads a cache line from each of its children.
  static constexpr uint32_t kMostChildren = 16;
  // What a member shares with others, from the widest to the nearest, as in its Door.
  using Locality = std::array<uint32_t, 3>;

  // Members that share a cache, a node or a package are kept in subtrees of their own. If all are
  // alike, a subtree's places are consecutive, so that operands keep their order.
  Tree(std::span<const Locality> members, uint32_t me, uint32_t most_children = kMostChildren);

  uint32_t parent = 0;
  std::vector<uint32_t> children;  // in the order of their places
  std::vector<uint32_t> siblings;  // the parent's children
};

}  // namespace nabe::coll
