#include "pshm/board.h"

#include <gtest/gtest.h>

#include <thread>

#include "pshm/test_support.h"

namespace nabe::pshm {
namespace {

struct Enrolment {
  CollectiveSlot slot;
  Staging staging;
  Door door;
};

class BoardTest : public testing::Test {
 protected:
  static constexpr uint32_t kMembers = 3;

  std::vector<Board::Member> enrolments() const {
    std::vector<Board::Member> members;
    for (Enrolment& enrolment : std::span(memory.as<Enrolment>(), kMembers)) {
      members.push_back(
          {&enrolment.slot, &enrolment.staging, &enrolment.door, enrolment.slot.finished});
    }
    return members;
  }

  Mapping memory = zeroed(kMembers * sizeof(Enrolment));
};

TEST_F(BoardTest, APosterStopsALapAheadOfTheSlowestReader) {
  Board board(enrolments(), 0);
  uint32_t posts = 0;
  for (; board.holdup(8) == kMembers; ++posts) {
    board.post(0);
    board.finish();
  }
  EXPECT_EQ(posts, CollectiveSlot::kPosts);
  EXPECT_EQ(board.holdup(8), 1U);
  EXPECT_FALSE(board.settled());
}

TEST_F(BoardTest, TheSlowestReaderWakesAPosterThatSleepsForIt) {
  Board ahead(enrolments(), 0);
  Board behind(enrolments(), 1);
  Doorbell& bell = enrolments()[0].door->bell;
  bell.arm();
  ahead.await_finish(1);
  EXPECT_FALSE(bell.has_sleepers()) << "it must look once more before it sleeps";
  bell.arm();
  ahead.await_finish(1);
  EXPECT_TRUE(bell.has_sleepers());
  behind.finish();
  EXPECT_FALSE(bell.has_sleepers());
}

TEST_F(BoardTest, AMemberHasReachedAStepOnceItPostsThere) {
  Board board(enrolments(), 0);
  for (uint64_t step = 0; step < 3 * CollectiveSlot::kPosts; ++step, board.finish()) {
    EXPECT_FALSE(board.reached(0, step));
    board.post(0);
    EXPECT_TRUE(board.reached(0, step) && board.reached(0, step / 2));
  }
}

TEST_F(BoardTest, OnlyTheLastToLeaveTidiesUpAndNoSlotIsFreeBefore) {
  for (int group = 0; group < 2; ++group) {
    std::vector<Board> boards;
    uint32_t tidied = 0;
    for (uint32_t me = 0; me < kMembers; ++me) {
      boards.emplace_back(enrolments(), me).leave([&](uint32_t, Staging&) { ++tidied; });
      EXPECT_EQ(tidied, me == kMembers - 1 ? kMembers : 0);
      for (Board& board : boards) EXPECT_EQ(board.settled(), tidied != 0);
    }
  }
}

TEST_F(BoardTest, ReadersSeeEveryPostIntactThroughSuccessiveGroups) {
  for (int group = 0; group < 3; ++group) {
    const std::vector<Board::Member> members = enrolments();
    std::vector<std::jthread> threads;
    threads.reserve(kMembers);
    for (uint32_t me = 0; me < kMembers; ++me) {
      threads.emplace_back([&members, me] {
        Board board(members, me);
        for (uint64_t step = 0; step < 2001; ++step, board.finish()) {
          const size_t size = step * 13 % 90;
          const auto root = static_cast<uint32_t>(step / 100 % kMembers);
          if (root == me) {
            while (board.holdup(size) != kMembers) std::this_thread::yield();
            fill(board.draft(size), step, size);
            board.post(step);
          }
          while (!board.posted(root)) std::this_thread::yield();
          auto* data = const_cast<std::byte*>(board.read(root, size));
          EXPECT_EQ(board.label(root), step);
          EXPECT_TRUE(intact({step, {data, size}}));
        }
      });
    }
  }
}

}  // namespace
}  // namespace nabe::pshm
