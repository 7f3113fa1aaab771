// Which way the bytes go, and that nothing is left behind, by the stand-in driver's counts.
#include "tests/device/fixture.h"
#include "tests/device/stand_in.h"

namespace nabe::behaviour {
namespace {

using enum Memory::Kind;
using stand_in::Counts;

auto* const counts = stand_in::find<decltype(stand_in::stand_in_counts)>("stand_in_counts");

class Routes : public WithDevice {
 protected:
  void SetUp() override {
    WithDevice::SetUp();
    if (!counts) GTEST_SKIP() << "only the stand-in counts";
  }
};

bool is_set(const char* name, std::string_view value) {
  return std::getenv(name) && std::getenv(name) == value;
}

// What this rank's device copies while rank 0 puts to a peer and gets from it.
Counts copied(const Memory& local, const Memory& remote, Rank peer, size_t size) {
  const Counts before = counts();
  barrier();
  if (me() == 0) {
    gex_RMA_PutBlocking(local.pair_to(remote), peer, remote.at(peer), local.at(0), size, 0);
    gex_RMA_GetBlocking(local.pair_to(remote), local.at(0), peer, remote.at(peer), size, 0);
  }
  barrier();
  Counts change = counts();
  change.within_devices -= before.within_devices;
  change.with_pinned -= before.with_pinned;
  change.with_pageable -= before.with_pageable;
  barrier();
  return change;
}

TEST_F(Routes, NeighboursCopyDirectlyAndTheNetworkUsesPinnedBuffersOrTheCard) {
  constexpr size_t kSize = 10 * kMiB;
  const bool has_card = is_set("NABE_PLUGIN", "card");
  const Memory attached(kAttached);
  const Memory device(kDevice);
  for (const Rank peer : near_and_far()) {
    for (const auto& [local, remote] : {std::pair{&device, &device}, std::pair{&attached, &device},
                                        std::pair{&device, &attached}}) {
      const Counts change = copied(*local, *remote, peer, kSize);
      Counts expected = {};
      if (me() == 0 && is_neighbour(peer)) {
        (local == remote ? expected.within_devices : expected.with_pinned) = 2 * kSize;
      } else if (me() == 0 ? local == &device
                           : me() == peer && !is_neighbour(0) && remote == &device) {
        expected.with_pinned = has_card ? 0 : 2 * kSize;
      }
      EXPECT_EQ(change.within_devices, expected.within_devices);
      EXPECT_EQ(change.with_pinned, expected.with_pinned);
      EXPECT_EQ(change.with_pageable, 0U);
    }
  }
}

TEST_F(Routes, ACopyToANeighbourIsStillInFlightWhenItsCallReturns) {
  const Memory device(kDevice);
  const Bytes data = pattern(1, kKiB);
  device.write(0, data);
  if (is_neighbour(next())) {
    gex_Event_t event = gex_RMA_PutNB(device.pair_to(device), next(), device.at(next(), kMiB),
                                      device.at(me()), data.size(), GEX_EVENT_DEFER, 0);
    EXPECT_NE(event, GEX_EVENT_INVALID);
    gex_Event_Wait(event);
  }
}

TEST_F(Routes, DestroyingTheSegmentsGivesEverythingBackToTheDriver) {
  {
    const Memory attached(kAttached);
    const Memory device(kDevice);
    for (Rank distance = 0; distance < ranks(); ++distance) {
      const Rank peer = next(distance);
      gex_RMA_PutBlocking(device.pair_to(device), peer, device.at(peer, kMiB), device.at(me()),
                          kMiB, 0);
      gex_RMA_GetBlocking(attached.pair_to(device), area(me()), peer, device.at(peer), kMiB, 0);
    }
    EXPECT_NE(counts().streams, 0);
  }
  barrier();
  // The library's thread may hold the last reference a moment longer.
  GASNET_BLOCKUNTIL(counts().contexts == 0);
  const Counts left = counts();
  EXPECT_EQ(left.allocations + left.mappings + left.pins + left.streams + left.events, 0);
}

}  // namespace
}  // namespace nabe::behaviour
