#include "pshm/region.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <system_error>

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
  region.discard(offset, kSize);
  EXPECT_EQ(*last.as<int>(), 0);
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
