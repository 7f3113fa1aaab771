#include "core/ops/device/copy_queue.h"

#include <gtest/gtest.h>

namespace nabe::device {
namespace {

// A device with one stream, whose copies finish when the test says so.
struct Fake {
  size_t started = 0;
  size_t finished = 0;
  std::deque<size_t> markers;  // each holds the number of copies before it
  size_t placed = 0;
} fake;

nabe_plugin_status ready_if(bool ready) { return ready ? NABE_PLUGIN_OK : NABE_PLUGIN_AGAIN; }
size_t& place_of(nabe_device_event* event) { return *reinterpret_cast<size_t*>(event); }

nabe_device_plugin fake_table() {
  const auto succeed = [](auto...) { return NABE_PLUGIN_OK; };
  const auto ignore = [](auto...) {};
  nabe_device_plugin table = {};
  table.count = [](int* count, auto) { return ready_if((*count = 1) != 0); };
  table.describe = succeed;
  table.open = succeed;
  table.close = ignore;
  table.create_stream = succeed;
  table.destroy_stream = ignore;
  table.copy = [](auto...) { return ready_if(++fake.started != 0); };
  table.test_stream = [](auto...) { return ready_if(fake.finished == fake.started); };
  table.create_event = [](auto, nabe_device_event** event, auto) {
    *event = reinterpret_cast<nabe_device_event*>(&fake.markers.emplace_back());
    return NABE_PLUGIN_OK;
  };
  table.destroy_event = ignore;
  table.record_event = [](auto, nabe_device_event* event, auto, auto) {
    place_of(event) = fake.started;
    ++fake.placed;
    return NABE_PLUGIN_OK;
  };
  table.test_event = [](auto, nabe_device_event* event, auto) {
    return ready_if(fake.finished >= place_of(event));
  };
  return table;
}

class CopyQueueTest : public testing::Test {
 protected:
  void SetUp() override { fake = {}; }
  void start(Counter& done, size_t size = 8) { queue_.start(nullptr, nullptr, size, {&done}); }

  nabe_device_plugin table_ = fake_table();
  Device device_{Driver(table_), 0};
  CopyQueue queue_{device_};
};

TEST_F(CopyQueueTest, CopiesThatAreWaitedForInTurnOrTogetherNeedNoMarker) {
  Counter done = 0;
  for (const int together : {1, 1, 20}) {
    for (int i = 0; i < together; ++i) start(done, 1 << 20);
    EXPECT_FALSE(queue_.poll());
    EXPECT_EQ(done, together);
    fake.finished = fake.started;
    EXPECT_TRUE(queue_.poll());
    EXPECT_EQ(done, 0U);
    EXPECT_FALSE(queue_.busy());
  }
  EXPECT_EQ(fake.placed, 0U);
}

TEST_F(CopyQueueTest, ACopyThatIsWaitedForEndsThoughTheStreamIsNeverIdle) {
  std::array<Counter, 100> done = {};
  start(done[0]);
  for (size_t i = 1; i < done.size(); ++i) {
    queue_.poll();
    start(done[i]);
    fake.finished = i;
    queue_.poll();
    EXPECT_EQ(done[i - 1], 0U);
    EXPECT_EQ(done[i], 1U);
  }
  EXPECT_EQ(fake.markers.size(), 1U);
}

TEST_F(CopyQueueTest, ASmallCopyDoesNotWaitForAHugeOneBehindIt) {
  Counter small = 0;
  Counter huge = 0;
  start(small);
  start(huge, size_t{1} << 30);
  fake.finished = 1;
  queue_.poll();
  EXPECT_EQ(small, 0U);
  EXPECT_EQ(huge, 1U);
}

TEST_F(CopyQueueTest, AProgramThatNeverWaitsLeavesOnlyABatchOrTwoOnRecord) {
  Counter done = 0;
  for (int i = 0; i < 100'000; ++i) {
    fake.finished = fake.started - std::min<size_t>(fake.started, 10);
    start(done);
  }
  EXPECT_LE(done, 2048U);
}

}  // namespace
}  // namespace nabe::device
