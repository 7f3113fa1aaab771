#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/base/settings.h"
#include "core/base/stopwatch.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kGiB = uint64_t{1} << 30;

TEST(Quantity, SizesWorkAsPeopleTypeThem) {
  for (const char* text : {"4gb", "4 GB", "4G", " 4 GiB ", "4096MB", "4.0GB\r", "0x100000000"}) {
    EXPECT_EQ(parse_bytes(text, 1), 4 * kGiB) << text;
  }
  EXPECT_EQ(parse_bytes("3", 1024), 3072U);
  for (const char* text : {"", "GB", "-1", "4 gigs", "4,5GB", "1e99", "nan", "inf", "4GB 2"}) {
    EXPECT_EQ(parse_bytes(text, 1), std::nullopt) << text;
  }
}

TEST(Quantity, AShareIsASizeOrAFraction) {
  const MemoryShare half = parse_memory_share("0.5/h").value_or(MemoryShare{});
  EXPECT_TRUE(half.fraction == 0.5 && half.per_host && half.bytes == 0);
  const MemoryShare fixed = parse_memory_share("128.0MB / P ").value_or(MemoryShare{});
  EXPECT_TRUE(fixed.bytes == 128U << 20 && !fixed.per_host);
  EXPECT_EQ(parse_memory_share("25%").value_or(MemoryShare{}).fraction, 0.25);
  for (const char* text : {"0", "1GB/X", "/H", "150%", "0.5/H/P"}) {
    EXPECT_FALSE(parse_memory_share(text)) << text;
  }
}

TEST(Quantity, FlagsCountsAndTimes) {
  EXPECT_EQ(parse_flag(" Yes "), true);
  EXPECT_EQ(parse_flag("OFF"), false);
  EXPECT_EQ(parse_flag("maybe"), std::nullopt);
  EXPECT_EQ(parse_count("04 "), 4U);
  EXPECT_EQ(parse_count("4.5"), std::nullopt);
  EXPECT_EQ(parse_duration("1.5"), 1500ms);
  EXPECT_EQ(parse_duration("2 min"), 2min);
  EXPECT_EQ(parse_duration("soon"), std::nullopt);
  EXPECT_EQ(format_bytes(3 * kGiB / 2), "1.5 GiB");
}

TEST(Settings, BlankMeansTheDefaultAndNonsenseIsRefusedByName) {
  setenv("GASNET_PSHM_NODES", " ", 1);
  EXPECT_EQ(read_settings().ranks, 1U);
  EXPECT_EQ(read_settings().network_timeout, 30s);
  setenv("GASNET_PSHM_NODES", "5000", 1);
  EXPECT_THAT(read_settings, ThrowsMessage<SettingError>(AllOf(
                                 HasSubstr("GASNET_PSHM_NODES is \"5000\""), HasSubstr("4096"))));
  unsetenv("GASNET_PSHM_NODES");
}

TEST(Machine, TheTightestCgroupLimitCountsInBothVersions) {
  const std::string root = testing::TempDir() + "/machine";
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  write("/proc/self/cgroup", "0::/a/b\n");
  write("/sys/fs/cgroup/a/b/memory.max", "max\n");
  write("/sys/fs/cgroup/a/memory.max", "1048576\n");
  write("/sys/fs/cgroup/a/cpu.max", "50000 100000\n");
  EXPECT_EQ(memory_limit(root).bytes, 1048576U);
  EXPECT_THAT(memory_limit(root).source, HasSubstr("/a/memory.max"));
  EXPECT_EQ(cpu_quota(root), 1U);

  write("/proc/self/cgroup", "4:memory:/c\n");
  write("/sys/fs/cgroup/memory/c/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(memory_limit(root).bytes, 4096U);
}

TEST(Stopwatch, LeavesOutTheTimeForWhichTheProcessWasStopped) {
  using namespace std::chrono_literals;
  Clock::time_point now;
  Stopwatch watch(now);
  for (int i = 1; i <= 10; ++i) EXPECT_EQ(watch.elapsed(now += 100ms), i * 100ms);
  EXPECT_EQ(watch.elapsed(now += 1h), 1s + Stopwatch::kLongestGap);
  EXPECT_EQ(watch.elapsed(now += 5ms), 1005ms + Stopwatch::kLongestGap);
}

}  // namespace
}  // namespace nabe
