#include "pshm/ring.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

class RingTest : public testing::Test {
 protected:
  static constexpr Capacity kTiny = {.slots = 2};

  RingTest() { reader.open(ring, kTiny); }
  bool send(uint64_t tag, size_t size) {
    RingWriter writer(kTiny);
    std::byte* body = writer.reserve(ring, size);
    if (!body) return false;
    fill(body, tag, size);
    writer.commit(tag, size);
    return true;
  }
  unsigned receive() {
    return reader.drain([](Message message) { EXPECT_TRUE(intact(message)); });
  }

  Mapping memory = zeroed(sizeof(Ring));
  Ring& ring = *memory.as<Ring>();
  RingReader reader;
};

TEST_F(RingTest, AStalledWriterHoldsUpNobodyForAnyNumberOfLaps) {
  RingWriter stalled(kTiny);
  fill(stalled.reserve(ring, 8), 99, 8);
  for (uint64_t tag = 0; tag < 100; ++tag) {
    ASSERT_TRUE(send(tag, 8));
    ASSERT_EQ(receive(), 1U);
  }
  stalled.commit(99, 8);
  EXPECT_EQ(receive(), 1U);
}

TEST_F(RingTest, AFloodOfSmallBodiesLeavesRoomForTheLargest) {
  unsigned sent = 0;
  while (send(sent, 8)) ++sent;
  EXPECT_TRUE(send(sent, kMaxBody));
  EXPECT_EQ(reader.depth(), sent + 1);
  EXPECT_EQ(receive(), sent + 1);
}

TEST_F(RingTest, ACancelledCellIsFreeAgain) {
  RingWriter writer(kTiny);
  for (int i = 0; i < 10; ++i) {
    ASSERT_NE(writer.reserve(ring, kMaxBody), nullptr);
    writer.cancel();
  }
  EXPECT_FALSE(reader.ready());
}

TEST_F(RingTest, KeepsEachOfManyWritersInOrder) {
  constexpr uint64_t kWriters = 4;
  constexpr uint64_t kEach = 10000;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (uint64_t w = 0; w < kWriters; ++w) {
    writers.emplace_back([this, w] {
      for (uint64_t i = 0; i < kEach; ++i) {
        while (!send(w << 32 | i, i % 97 == 0 ? 5000 : i % 300)) std::this_thread::yield();
      }
    });
  }
  std::vector<uint32_t> next(kWriters);
  for (uint64_t total = 0; total < kWriters * kEach; std::this_thread::yield()) {
    total += reader.drain([&](Message message) {
      EXPECT_TRUE(intact(message));
      EXPECT_EQ(static_cast<uint32_t>(message.tag), next[message.tag >> 32]++);
    });
  }
}

}  // namespace
}  // namespace nabe::pshm
