#include "core/ops/rma/pending_operations.h"

#include <gmock/gmock.h>

#include <thread>

namespace nabe::rma {
namespace {

PendingOperations::Entry entry(Rank rank, size_t size) {
  return {{Service::kGather}, rank, size, "a call"};
}

TEST(PendingOperationsTable, TakesOneAnswerAndOnlyFromTheRankThatWasAsked) {
  PendingOperations pending;
  const uint32_t number = pending.add(entry(3, 10));
  EXPECT_THAT(pending.awaited(), testing::ElementsAre(testing::Key(3)));
  EXPECT_FALSE(pending.remove(number, 4));
  EXPECT_FALSE(pending.remove(number + 1, 3));
  EXPECT_EQ(pending.remove(number, 3).value_or(entry(0, 0)).size, 10U);
  EXPECT_FALSE(pending.remove(number, 3));
  EXPECT_THAT(pending.awaited(), testing::IsEmpty());
}

TEST(PendingOperationsTable, GivesEachThreadItsOwnRowsAndUsesThemAgain) {
  constexpr Rank kThreads = 4;
  PendingOperations pending;
  std::array<std::jthread, kThreads> threads;
  for (Rank rank = 0; rank < kThreads; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      for (size_t size = 1; size < 50'000; ++size) {
        const std::array numbers = {pending.add(entry(rank, size)), pending.add(entry(rank, size))};
        for (const uint32_t number : numbers) {
          ASSERT_LT(number, 2 * kThreads);
          ASSERT_EQ(pending.remove(number, rank).value_or(entry(0, 0)).size, size);
        }
      }
    });
  }
}

}  // namespace
}  // namespace nabe::rma
