// Cases that pass, and cases that go wrong in each way that the kit must report. kit_test.sh picks.
#include <gasnet.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

namespace {

gex_Rank_t rank() { return gex_System_QueryJobRank(); }

void barrier() {
  gex_TM_t world = nullptr;
  gasnet_QueryGexObjects(nullptr, nullptr, &world, nullptr);
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
}

TEST(Passing, HasASegmentOf64MiB) {
  gex_Segment_t segment = nullptr;
  gasnet_QueryGexObjects(nullptr, nullptr, nullptr, &segment);
  EXPECT_EQ(gex_Segment_QuerySize(segment), 64U << 20);
}

TEST(Passing, RunsInTheShapeThatWasAskedFor) {
  gex_Rank_t neighbours = 0;
  gex_System_QueryNbrhdInfo(nullptr, &neighbours, nullptr);
  EXPECT_EQ(std::to_string(neighbours), getenv("GASNET_SUPERNODE_MAXSIZE"));
}

TEST(Passing, LeavesEveryHandlerIndexToTheProgram) {
  gex_EP_t endpoint = nullptr;
  gasnet_QueryGexObjects(nullptr, &endpoint, nullptr, nullptr);
  gex_AM_Entry_t entry = {};
  entry.gex_fnptr = +[] {};
  entry.gex_flags = GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST;
  std::vector<gex_AM_Entry_t> table(128, entry);
  EXPECT_EQ(gex_EP_RegisterHandlers(endpoint, table.data(), table.size()), GASNET_OK);
}

TEST(Mixed, FailsOnOddRanks) { EXPECT_EQ(rank() % 2, 0U) << "<&\"]]> \x01\xff é"; }
TEST(Mixed, IsSkipped) { GTEST_SKIP() << "not today"; }
TEST(Mixed, Passes) { barrier(); }
TEST(Mixed, FailsInALoop) {
  for (int i = 0; i < 1000; ++i) EXPECT_NE(rank(), 2U);
}

TEST(Stranding, LeavesOthersInABarrier) {
  ASSERT_LT(rank(), 2U);
  barrier();
}
TEST(Stranding, ComesTooLate) { barrier(); }

TEST(Crashing, FailsAndThenDies) {
  if (rank() == 3) {
    ADD_FAILURE() << "before the crash";
    raise(SIGSEGV);
  }
  barrier();
}

TEST(Hanging, WaitsForRankOne) {
  while (rank() == 1) pause();
  barrier();
}

TEST(Leaving, ExitsWithZero) { gasnet_exit(0); }

struct BadTearDown : testing::Test {
  static void TearDownTestSuite() { EXPECT_NE(rank(), 1U); }
};
TEST_F(BadTearDown, Passes) { barrier(); }

}  // namespace
