#include "pshm/region.h"

#include <gtest/gtest.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <map>
#include <random>
#include <system_error>

#include "pshm/free_space.h"

namespace nabe::pshm {
namespace {

TEST(Region, HoldersAgreeOnNamedExtents) {
  Descriptor file = Region::create();
  Region second(Descriptor::keep(dup(file.get()), "dup"));
  Region first(std::move(file));
  *first.map_named(3, 100).as<int>() = 42;
  EXPECT_EQ(*second.map_named(3, 100).as<int>(), 42);
  EXPECT_EQ(*second.map_named(4, 100).as<int>(), 0);
}

TEST(Region, PagesPreferTheirOwnersNodeInEveryMapping) {
  Region region(Region::create());
  const size_t size = 4 * page_size();
  const Mapping owners = region.map_named(0, size);
  const Mapping others = region.map_named(0, size);
  const std::span pages = whole_pages(std::span(owners.data(), size - 1).subspan(1));
  ASSERT_EQ(pages.data(), owners.data() + page_size());
  ASSERT_EQ(pages.size(), 2 * page_size());
  unsigned node = 0;
  syscall(SYS_getcpu, nullptr, &node, nullptr);
  prefer_node(pages, node);
  for (size_t page = 0; page < 4; ++page) {
    int policy = 0;
    if (syscall(SYS_get_mempolicy, &policy, nullptr, 0, others.data() + page * page_size(),
                MPOL_F_ADDR) != 0) {
      GTEST_SKIP() << "this system has no memory policies";
    }
    EXPECT_EQ(policy, page == 1 || page == 2 ? MPOL_PREFERRED : MPOL_DEFAULT);
  }
}

TEST(Region, ACopyFollowsItsExtentUntilItIsWritten) {
  Region region(Region::create());
  const Mapping shared = region.map_named(0, 100);
  const Mapping copy = region.map_copy(region.named(0, 100), 100);
  EXPECT_EQ(*copy.as<int>(), 0);
  *shared.as<int>() = 1;
  EXPECT_EQ(*copy.as<int>(), 1);
  *copy.as<int>() = 2;
  EXPECT_EQ(*shared.as<int>(), 1);
}

TEST(Region, AnExtentLargerThanMemoryIsBackedLazily) {
  Region region(Region::create());
  constexpr size_t kSize = size_t{256} << 30;
  const uint64_t offset = region.allocate(kSize);
  const Mapping last = region.map(offset + kSize - page_size(), page_size());
  *last.as<int>() = 1;
  EXPECT_TRUE(discard(last.data(), page_size()));
  EXPECT_EQ(*last.as<int>(), 0);
}

TEST(Region, ReleasedExtentsMergeAndAreUsedAgain) {
  Region region(Region::create());
  const size_t page = page_size();
  std::array<uint64_t, 4> offsets;
  for (uint64_t& offset : offsets) offset = region.allocate(page);
  for (const int which : {0, 2, 1}) region.release(offsets[which], page);
  EXPECT_EQ(region.allocate(3 * page), offsets[0]);
  region.release(offsets[0], 3 * page);
  region.release(offsets[3], page);
  EXPECT_EQ(region.allocate(100 * page), offsets[0]);
}

TEST(FreeSpace, LiveRangesNeverOverlapAndAllComesBack) {
  const auto space = std::make_unique<FreeSpace>();
  std::minstd_rand random(1);
  std::map<uint64_t, uint64_t> live;  // ends, by start
  for (int i = 0; i < 20000 || !live.empty(); ++i) {
    if (i < 20000 && live.size() <= random() % 100) {
      const uint64_t size = 1 + random() % 50;
      const uint64_t start = space->take(size);
      const auto next = live.lower_bound(start);
      ASSERT_TRUE(next == live.end() || start + size <= next->first);
      ASSERT_TRUE(next == live.begin() || std::prev(next)->second <= start);
      ASSERT_LT(start, 100U * 50);
      live[start] = start + size;
    } else {
      const auto range = std::next(live.begin(), random() % live.size());
      space->give_back(range->first, range->second - range->first);
      live.erase(range);
    }
  }
  EXPECT_EQ(space->take(1 << 30), 0U);
}

TEST(Region, ReportsADescriptorThatTheProgramReplaced) {
  Descriptor file = Region::create();
  const int number = file.get();
  Region region(std::move(file));
  dup2(STDERR_FILENO, number);
  EXPECT_THROW(region.allocate(1), std::system_error);
}

}  // namespace
}  // namespace nabe::pshm
