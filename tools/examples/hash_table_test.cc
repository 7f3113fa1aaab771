// Every case runs on every rank, in each shape that BUILD lists.
#include "hash_table.h"

#include <gtest/gtest.h>

#include <thread>

namespace {

constexpr HashTable::Key kKeys = 200;

// Each rank inserts its share.
void fill(HashTable& table) {
  for (HashTable::Key key = nabe::rank(); key < kKeys; key += nabe::size()) {
    table.insert(key, std::to_string(key));
  }
  nabe::quiesce();
}

TEST(HashTable, EveryRankFindsWhatAnyInserted) {
  HashTable table;
  fill(table);
  EXPECT_EQ(table.size(), kKeys);
  const auto find_all = [&] {
    for (HashTable::Key key = 0; key < kKeys; ++key)
      EXPECT_EQ(table.find(key), std::to_string(key));
  };
  const std::jthread other(find_all);
  find_all();
}

TEST(HashTable, AnErasedKeyIsGone) {
  HashTable table;
  fill(table);
  table.erase(nabe::rank());
  EXPECT_EQ(table.size(), kKeys - nabe::size());
  EXPECT_EQ(table.find(0), std::nullopt);
}

TEST(HashTable, RanksThatRaceForAKeyAgreeOnTheWinner) {
  HashTable table;
  table.insert(7, std::string(5000 * nabe::rank() % 60000, 'x'));
  EXPECT_EQ(table.size(), 1U);
  const size_t length = table.find(7).value_or("missing").size();
  EXPECT_EQ(length % 5000, 0U);
  EXPECT_EQ(length, nabe::world().broadcast(length, 0));
}

}  // namespace
