#include "core/ops/device/pipeline.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace nabe::device {
namespace {

// One side of a transfer. It refuses some steps, and moves a piece's bytes only when it ends, which
// pieces do in any order.
class Side {
 public:
  Side(size_t size, bool is_source) : bytes(size), is_source_(is_source) {}

  StagedTransfer::Step step() {
    return [this](size_t offset, std::span<std::byte> buffer, Counter& moving) {
      if (random_() % 3 == 0) return false;
      ++moving;
      moving_.push_back({offset, buffer, &moving});
      return true;
    };
  }

  size_t in_flight() const { return moving_.size(); }

  void finish_one() {
    if (moving_.empty()) return;
    std::swap(moving_[random_() % moving_.size()], moving_.back());
    const auto [offset, buffer, counter] = moving_.back();
    moving_.pop_back();
    const std::span part = std::span(bytes).subspan(offset, buffer.size());
    std::ranges::copy(is_source_ ? part : buffer, (is_source_ ? buffer : part).begin());
    --*counter;
  }

  std::vector<std::byte> bytes;

 private:
  struct Moving {
    size_t offset;
    std::span<std::byte> buffer;
    Counter* counter;
  };

  bool is_source_;
  std::minstd_rand random_;
  std::vector<Moving> moving_;
};

struct Copy {
  Copy(Pipeline& pipeline, size_t size, size_t piece_size) : from(size, true), to(size, false) {
    std::minstd_rand random(size);
    for (std::byte& byte : from.bytes) byte = static_cast<std::byte>(random());
    expected = from.bytes;
    pipeline.add({size, piece_size, from.step(), to.step(),
                  [this] { std::ranges::fill(from.bytes, std::byte{0}); },
                  [this] { finished += to.bytes == expected ? 1 : 100; }});
  }

  Side from;
  Side to;
  std::vector<std::byte> expected;
  int finished = 0;
};

class PipelineTest : public testing::Test {
 protected:
  std::vector<std::byte> memory_ = std::vector<std::byte>(Pipeline::kMemory);
  Pipeline pipeline_{std::span<std::byte, Pipeline::kMemory>(memory_)};
};

TEST_F(PipelineTest, EachTransferFinishesOnceWithAllItsBytesThoughItsSourceIsReusedEarly) {
  std::deque<Copy> copies;
  copies.emplace_back(pipeline_, 1, 4096);
  copies.emplace_back(pipeline_, 100'001, 1000);
  copies.emplace_back(pipeline_, 4096, 4096);
  copies.emplace_back(pipeline_, 3 * Pipeline::kBufferSize + 1, SIZE_MAX);
  for (int turn = 0; turn < 10'000 && pipeline_.pending() != 0; ++turn) {
    pipeline_.advance();
    for (Copy& copy : copies) (turn % 3 == 0 ? copy.from : copy.to).finish_one();
  }
  EXPECT_EQ(pipeline_.pending(), 0U);
  for (const Copy& copy : copies) EXPECT_EQ(copy.finished, 1);
}

TEST_F(PipelineTest, ItFillsEveryBufferWhileTheOtherSideIsSlowAndThenWaits) {
  Copy copy(pipeline_, 100'000, 1000);
  for (int turn = 0; turn < 1000; ++turn) {
    pipeline_.advance();
    copy.from.finish_one();
  }
  EXPECT_EQ(copy.to.in_flight(), Pipeline::kBuffers);
  EXPECT_FALSE(pipeline_.advance());
}

}  // namespace
}  // namespace nabe::device
