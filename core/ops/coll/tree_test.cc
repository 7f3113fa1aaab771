#include "core/ops/coll/tree.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

namespace nabe::coll {
namespace {

// A made-up node, whose ranks fill its caches in turn or are dealt round them.
struct Node {
  Node(uint32_t packages, uint32_t nodes, uint32_t caches, uint32_t ranks, bool dealt) {
    for (uint32_t rank = 0; rank < ranks; ++rank) {
      const uint32_t cache = dealt ? rank % caches : rank * caches / ranks;
      members.push_back({cache * packages / caches, cache * nodes / caches, cache});
    }
    for (uint32_t rank = 0; rank < ranks; ++rank) trees.emplace_back(members, rank);
  }

  // Each parent comes before its children's subtrees.
  std::vector<uint32_t> walk(uint32_t from = 0) const {
    std::vector<uint32_t> places = {from};
    for (const uint32_t child : trees[from].children) {
      EXPECT_GT(child, from);
      EXPECT_EQ(trees[child].parent, from);
      EXPECT_EQ(trees[child].siblings, trees[from].children);
      places.append_range(walk(child));
    }
    return places;
  }
  size_t depth(uint32_t from = 0) const {
    size_t deepest = 0;
    for (const uint32_t child : trees[from].children) deepest = std::max(deepest, 1 + depth(child));
    return deepest;
  }
  size_t links_between_caches() const {
    size_t links = 0;
    for (size_t rank = 1; rank < trees.size(); ++rank)
      links += members[rank] != members[trees[rank].parent];
    return links;
  }
  void expect_sound() const {
    const std::vector<uint32_t> places = walk();
    EXPECT_EQ(places.size(), trees.size());
    EXPECT_EQ(std::set(places.begin(), places.end()).size(), trees.size());
    for (const Tree& tree : trees) EXPECT_LE(tree.children.size(), 16U);
  }

  std::vector<Tree::Locality> members;
  std::vector<Tree> trees;
};

TEST(Trees, CrossBetweenEightDiesOnceForEachAndHaveTwoLevels) {
  for (const bool dealt : {false, true}) {
    const Node node(2, 2, 8, 128, dealt);
    node.expect_sound();
    EXPECT_EQ(node.links_between_caches(), 7U);
    EXPECT_EQ(node.depth(), 2U);
  }
}

TEST(Trees, StayNarrowAndShallowOnEveryShapeOfNode) {
  struct Shape {
    uint32_t packages, nodes, caches;
  };
  for (const auto [packages, nodes, caches] :
       {Shape{1, 1, 1}, {2, 2, 2}, {1, 4, 12}, {2, 8, 24}, {1, 1, 32}, {2, 2, 32}, {32, 32, 32}}) {
    for (const uint32_t ranks : {1, 2, 17, 18, 33, 96, 192, 384, 512}) {
      for (const bool dealt : {false, true}) {
        SCOPED_TRACE(testing::Message() << ranks << " ranks on " << caches << " caches");
        const Node node(packages, nodes, caches, ranks, dealt);
        node.expect_sound();
        EXPECT_LE(node.depth(), 4U);
        if (ranks >= 16 * caches) {
          EXPECT_LE(node.links_between_caches(), 2 * caches);
        }
      }
    }
  }
}

TEST(Trees, OfMembersThatAreAlikeKeepTheirOrder) {
  for (const uint32_t ranks : {5, 17, 18, 100, 300})
    EXPECT_TRUE(std::ranges::is_sorted(Node(1, 1, 1, ranks, false).walk())) << ranks;
}

}  // namespace
}  // namespace nabe::coll
