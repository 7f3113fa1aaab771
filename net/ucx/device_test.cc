// When UCX is trusted with device memory, on made-up versions and keys.
#include <gmock/gmock.h>

#include <array>

#include "net/ucx/device_access.h"

namespace nabe::net::ucx {
namespace {

using testing::HasSubstr;

TEST(Devices, NeedACardARecentUcxItsNewerProtocolsAndTheUsersWish) {
  EXPECT_EQ(objection_to_devices({true, true, 1, 19, nullptr}), "");
  EXPECT_EQ(objection_to_devices({true, true, 2, 0, "yes"}), "");
  EXPECT_THAT(objection_to_devices({false, true, 1, 19, nullptr}), HasSubstr("no card"));
  EXPECT_THAT(objection_to_devices({true, true, 1, 18, nullptr}), HasSubstr("this is 1.18"));
  EXPECT_THAT(objection_to_devices({true, true, 1, 19, "n"}), HasSubstr("UCX_PROTO_ENABLE=n"));
  EXPECT_THAT(objection_to_devices({true, false, 1, 19, nullptr}), HasSubstr("NABE_GPUDIRECT=1"));
}

TEST(Devices, AreReachedOnlyIfTheCardsDomainHasRegisteredThem) {
  constexpr uint64_t kCopies = 1, kCard = 2, kOther = 4;
  const auto reach = [](uint64_t host, uint64_t device) {
    const std::array<uint64_t, 2> keys[] = {{host, UINT64_MAX}, {device, 0}};
    return same_domains_reach(std::as_bytes(std::span(keys[0])), std::as_bytes(std::span(keys[1])));
  };
  EXPECT_TRUE(reach(kCopies | kCard, kCopies | kCard));
  EXPECT_TRUE(reach(kCard, kCard | kOther));
  EXPECT_FALSE(reach(kCopies | kCard, kCopies | kOther));
  EXPECT_FALSE(reach(0, 0));
  EXPECT_FALSE(same_domains_reach({}, {}));
}

}  // namespace
}  // namespace nabe::net::ucx
