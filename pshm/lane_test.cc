#include "pshm/lane.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

class LaneTest : public testing::Test {
 protected:
  static constexpr Capacity kTiny = {.slots = 2, .arena = 512};

  void open() {
    writer = LaneWriter(lane, arena.data(), kTiny);
    reader.open(lane, arena.data(), kTiny);
  }
  bool send(uint64_t tag, size_t size) {
    writer.replenish(size);
    std::byte* body = writer.reserve(size);
    if (!body) return false;
    fill(body, tag, size);
    writer.commit(tag, size, size);
    return true;
  }
  std::vector<uint64_t> receive() {
    std::vector<uint64_t> tags;
    reader.drain([&](Message message) {
      EXPECT_TRUE(intact(message));
      tags.push_back(message.tag);
    });
    return tags;
  }

  Mapping memory = zeroed(sizeof(Lane));
  Lane& lane = *memory.as<Lane>();
  Mapping arena = zeroed(kTiny.arena);
  LaneWriter writer;
  LaneReader reader;
};

TEST_F(LaneTest, IsFullUntilTheReaderReturnsCredit) {
  open();
  EXPECT_TRUE(send(1, 8) && send(2, 8));
  EXPECT_FALSE(send(3, 8));
  EXPECT_EQ(reader.depth(), 2U);
  EXPECT_EQ(receive(), (std::vector<uint64_t>{1, 2}));
  EXPECT_TRUE(send(3, 8));
}

TEST_F(LaneTest, HalfTheArenaFitsWhereverTheLastBodyEnded) {
  open();
  for (size_t size = 49; size <= 256; ++size) {
    ASSERT_TRUE(send(size, size));
    receive();
    ASSERT_TRUE(send(0, 256));
    ASSERT_EQ(receive().size(), 1U);
  }
}

TEST_F(LaneTest, AnUncommittedReservationDeliversNothing) {
  open();
  writer.replenish(200);
  ASSERT_NE(writer.reserve(200), nullptr);
  EXPECT_FALSE(reader.ready());
  writer.cancel();
  EXPECT_TRUE(send(7, 256));
  EXPECT_EQ(receive(), std::vector<uint64_t>{7});
}

TEST_F(LaneTest, ACommitMayBeShorterThanItsReservation) {
  open();
  writer.replenish(200);
  fill(writer.reserve(200), 5, 3);
  writer.commit(5, 3, 200);
  EXPECT_EQ(receive(), std::vector<uint64_t>{5});
}

TEST_F(LaneTest, ABusyArenaGrowsWithoutHarmingWhatIsInIt) {
  constexpr Capacity kRoomy = {.slots = 512, .arena = 4 * Capacity::kLeastArena};
  constexpr size_t kSize = 5000;
  arena = zeroed(kRoomy.arena);
  writer = LaneWriter(lane, arena.data(), kRoomy);
  reader.open(lane, arena.data(), kRoomy);
  std::vector<size_t> batches;
  for (uint64_t tag = 0; tag < 6000;) {
    while (send(tag, kSize)) ++tag;
    batches.push_back(receive().size());
  }
  EXPECT_EQ(batches.front(), Capacity::kLeastArena / round_up(kSize, kLine));
  EXPECT_GT(batches.back(), 3 * batches.front());
}

TEST_F(LaneTest, ASmallArenaGrowsForALargeBodyOnceItIsEmpty) {
  constexpr Capacity kSmallAtFirst = {.arena = Capacity::kLeastArena, .first_arena = 8192};
  arena = zeroed(kSmallAtFirst.arena);
  writer = LaneWriter(lane, arena.data(), kSmallAtFirst);
  reader.open(lane, arena.data(), kSmallAtFirst);
  EXPECT_TRUE(send(1, 3000));
  EXPECT_FALSE(send(2, kMaxBody));
  EXPECT_EQ(writer.arena().size(), 8192U);
  EXPECT_EQ(receive(), std::vector<uint64_t>{1});
  EXPECT_TRUE(send(2, kMaxBody));
  EXPECT_EQ(receive(), std::vector<uint64_t>{2});
}

TEST_F(LaneTest, DeliversEveryBodyOnceAndInOrderAcrossThreads) {
  open();
  constexpr uint64_t kMessages = 50000;
  const std::jthread sender([&] {
    for (uint64_t tag = 0; tag < kMessages; ++tag) {
      while (!send(tag, tag * 7 % 257)) std::this_thread::yield();
    }
  });
  for (uint64_t next = 0; next < kMessages; std::this_thread::yield()) {
    for (const uint64_t tag : receive()) EXPECT_EQ(tag, next++);
  }
}

}  // namespace
}  // namespace nabe::pshm
