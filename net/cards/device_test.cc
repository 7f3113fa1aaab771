// What both network plugins decide about device memory. No address here is ever touched.
#include <gmock/gmock.h>

#include <cstdlib>

#include "net/cards/device_ranges.h"

namespace nabe::net {
namespace {

const void* at(uintptr_t address) { return reinterpret_cast<const void*>(address); }

TEST(DevicePieces, NoneIsTooSmallOrTooLarge) {
  for (const size_t most : {2 * kSmallestDevicePiece, size_t{3000}}) {
    for (size_t size = kSmallestDevicePiece; size < 4 * most; ++size) {
      for (size_t rest = size; rest != 0; rest -= device_piece(rest, most)) {
        ASSERT_GE(device_piece(rest, most), kSmallestDevicePiece) << size;
        ASSERT_LE(device_piece(rest, most), std::min(rest, most)) << size;
      }
    }
  }
}

TEST(DeviceRanges, AnAddressIsADevicesOnlyWhileItsWindowLasts) {
  const int first = 0, second = 0;
  DeviceRanges<int> ranges;
  ranges.add(at(0x10000), 0x1000, &first);
  ranges.add(at(0x10800), 0x2000, &second);
  EXPECT_EQ(ranges.holding(at(0x10000), 0x1000), &first);
  EXPECT_EQ(ranges.holding(at(0x10800), 0x1000), &second);
  EXPECT_EQ(ranges.holding(at(0xf000), 0x1000), nullptr);
  EXPECT_EQ(ranges.holding(at(0x12800), 1), nullptr);
  ranges.remove(&first);
  EXPECT_EQ(ranges.holding(at(0x10000), 0x800), nullptr);
}

TEST(DeviceRanges, ASmallTransferOrOneAcrossAnEdgeIsRefused) {
  const int window = 0;
  DeviceRanges<int> ranges;
  ranges.add(at(0x10000), 0x1000, &window);
  EXPECT_THROW(ranges.holding(at(0x10000), kSmallestDevicePiece - 1), std::invalid_argument);
  EXPECT_THROW(ranges.holding(at(0x10001), 0x1000), std::invalid_argument);
  EXPECT_THROW(ranges.holding(at(0xf000), 0x1001), std::invalid_argument);
  EXPECT_THROW(ranges.holding(at(0xf000), 0x3000), std::invalid_argument);
}

}  // namespace
}  // namespace nabe::net
