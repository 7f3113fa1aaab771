// Kinds and device segments: what they say of themselves, what they refuse, and their ends.
#include "tests/device/fixture.h"
#include "tests/device/stand_in.h"

namespace nabe::behaviour {
namespace {

using DeviceSegments = WithDevice;
using enum Memory::Kind;

// Every rank puts to the next through `pair`, from `local`, and checks what it got itself.
void expect_reachable(gex_TM_t pair, const Memory& local, const Memory& remote) {
  constexpr size_t kBytes = 5000;
  static uint64_t round = 0;
  local.write(0, pattern(++round + me(), kBytes));
  gex_RMA_PutBlocking(pair, next(), remote.at(next(), kMiB), local.at(me()), kBytes, 0);
  barrier();
  EXPECT_TRUE(remote.holds(kMiB, pattern(round + previous(), kBytes)));
  barrier();
}

TEST_F(DeviceSegments, AKindKnowsItsClassItsClientAndItsData) {
  gex_MK_t kind = new_kind();
  EXPECT_EQ(gex_MK_QueryClass(kind), GEX_MK_CLASS_CUDA_UVA);
  EXPECT_EQ(gex_MK_QueryClass(GEX_MK_HOST), GEX_MK_CLASS_HOST);
  EXPECT_EQ(gex_MK_QueryClient(kind), client());
  EXPECT_EQ(gex_MK_QueryFlags(kind), 0U);
  EXPECT_EQ(gex_MK_QueryCData(kind), nullptr);
  gex_MK_SetCData(kind, &kind);
  EXPECT_EQ(gex_MK_QueryCData(kind), &kind);
  gex_MK_Destroy(kind, 0);
}

TEST_F(DeviceSegments, NoneHasAnAddressForTheCpu) {
  const Memory device(kDevice);
  for (Rank rank = 0; rank < ranks(); ++rank) {
    void* owners = nullptr;
    void* local = &owners;
    uintptr_t size = 0;
    EXPECT_EQ(gex_Segment_QueryBound(device.pair_to(device), rank, &owners, &local, &size), 0);
    EXPECT_TRUE(rank != me() || owners == gex_Segment_QueryAddr(device.segment()));
    EXPECT_EQ(local, nullptr);
    EXPECT_EQ(size, Memory::kSize);
  }
}

TEST_F(DeviceSegments, APairFollowsItsEndpointsBetweenHostAndDevice) {
  const Memory attached(kAttached);
  gex_EP_t ep = new_endpoint();
  gex_TM_t from_ep = gex_TM_Pair(ep, 0);
  gex_TM_t to_ep = gex_TM_Pair(endpoint(), gex_EP_QueryIndex(ep));
  for (const Memory::Kind kind : {kDevice, kProgramsHost, kProgramsDevice, kDevice}) {
    const Memory memory(kind, ep);
    expect_reachable(from_ep, memory, attached);
    expect_reachable(to_ep, attached, memory);
  }
}

TEST_F(DeviceSegments, OneMayServeTwoEndpoints) {
  const Memory attached(kAttached);
  const Memory device(kProgramsDevice);
  gex_EP_t second = new_endpoint();
  EXPECT_EQ(gex_EP_BindSegment(second, device.segment(), 0), GASNET_OK);
  gex_EP_PublishBoundSegment(world(), &second, 1, 0);
  expect_reachable(attached.pair_to(device), attached, device);
  expect_reachable(gex_TM_Pair(endpoint(), gex_EP_QueryIndex(second)), attached, device);
}

TEST_F(DeviceSegments, ARankWithNoKindOfItsOwnReachesAnothersDevice) {
  constexpr size_t kEach = 200 * kKiB;
  gex_EP_t ep = new_endpoint();
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  if (me() == 0) {
    gex_MK_t kind = new_kind();
    EXPECT_EQ(gex_Segment_Create(&segment, client(), nullptr, ranks() * kEach, kind, 0), GASNET_OK);
    gex_MK_Destroy(kind, 0);
    gex_EP_BindSegment(ep, segment, 0);
  }
  gex_EP_PublishBoundSegment(world(), &ep, me() == 0 ? 1 : 0, 0);
  gex_TM_t pair = gex_TM_Pair(endpoint(), gex_EP_QueryIndex(ep));
  void* base = nullptr;
  gex_Segment_QueryBound(pair, 0, &base, nullptr, nullptr);
  auto* shares = static_cast<uint8_t*>(base);
  gex_RMA_PutBlocking(pair, 0, shares + me() * kEach, pattern(me(), kEach).data(), kEach, 0);
  barrier();
  EXPECT_TRUE(holds(fetch(0, shares + next() * kEach, kEach, pair).data(), pattern(next(), kEach)));
  barrier();
  if (segment) gex_Segment_Destroy(segment, 0);
}

TEST_F(DeviceSegments, OneIsDestroyedWhileTheNeighbourThatMappedItDoesNotPoll) {
  if (ranks() == 1) GTEST_SKIP() << "it takes two ranks";
  gex_MK_t kind = new_kind();
  gex_EP_t ep = new_endpoint();
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  gex_Segment_Create(&segment, client(), nullptr, kMiB, kind, 0);
  gex_EP_BindSegment(ep, segment, 0);
  gex_EP_PublishBoundSegment(world(), &ep, 1, 0);
  gex_TM_t pair = gex_TM_Pair(endpoint(), gex_EP_QueryIndex(ep));
  void* first = nullptr;
  gex_Segment_QueryBound(pair, 0, &first, nullptr, nullptr);
  gex_RMA_PutBlockingVal(pair, 0, first, 1, 8, 0);
  while_not_polling(1, 0, [&] { gex_Segment_Destroy(segment, 0); });
  EXPECT_EQ(gex_EP_QuerySegment(ep) == GEX_SEGMENT_INVALID, me() == 0);
  if (me() != 0) gex_Segment_Destroy(segment, 0);
  gex_MK_Destroy(kind, 0);
}

// As UPC++ does. The later allocations often have the first one's address.
TEST_F(DeviceSegments, NeighboursUnmapMemoryThatIsFreedBeforeItsSegmentIsDestroyed) {
  using namespace stand_in;
  auto* const counts = find<decltype(stand_in_counts)>("stand_in_counts");
  auto* const allow =
      find<decltype(stand_in_allow_freeing_mapped_memory)>("stand_in_allow_freeing_mapped_memory");
  if (allow) allow(true);
  std::vector<gex_Segment_t> segments(3);
  for (unsigned round = 0; gex_Segment_t& segment : segments) {
    gex_MK_t kind = new_kind();
    barrier();
    EXPECT_EQ(counts ? counts().mappings : 0, 0);
    Gpu gpu;
    uint8_t* memory = gpu.allocate(4 * kMiB);
    gex_EP_t ep = new_endpoint();
    EXPECT_EQ(gex_Segment_Create(&segment, client(), memory, 4 * kMiB, kind, 0), GASNET_OK);
    gex_MK_Destroy(kind, 0);
    gex_EP_BindSegment(ep, segment, 0);
    gex_EP_PublishBoundSegment(world(), &ep, 1, 0);

    gex_TM_t pair = gex_TM_Pair(endpoint(), gex_EP_QueryIndex(ep));
    void* theirs = nullptr;
    gex_Segment_QueryBound(pair, next(), &theirs, nullptr, nullptr);
    Bytes data = pattern(++round, kKiB);
    gex_RMA_PutBlocking(pair, next(), theirs, data.data(), data.size(), 0);
    barrier();
    Bytes arrived(data.size());
    gpu.copy(arrived.data(), memory, arrived.size());
    EXPECT_EQ(arrived, data);
  }
  for (gex_Segment_t segment : segments) gex_Segment_Destroy(segment, 0);
  if (allow) allow(false);
}

TEST_F(DeviceSegments, TheProgramCanPinItsSegmentAfterTheLibraryHas) {
  const Memory attached(kAttached);
  const Memory device(kDevice);
  gex_RMA_PutBlocking(attached.pair_to(device), me(), device.at(me()), area(me()), kMiB, 0);
  EXPECT_EQ(net::cuda::driver().cuMemHostRegister_v2(area(me()), kMiB, 0), 0);
  expect_reachable(attached.pair_to(device), attached, device);
  EXPECT_EQ(net::cuda::driver().cuMemHostUnregister(area(me())), 0);
}

// Expects the code, and a line on standard error with those words.
void expect_refusal(int code, const std::string& words, const std::function<int()>& call) {
  testing::internal::CaptureStderr();
  const int result = call();
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_EQ(result, code) << words;
  EXPECT_NE(said.find(words), std::string::npos) << said;
}

TEST_F(DeviceSegments, AKindIsRefusedForAnotherClassOrAMissingDevice) {
  gex_MK_t kind = GEX_MK_INVALID;
  const auto create = [&](gex_MK_Class_t memory_class, int device) {
    return [&, memory_class, device] {
      gex_MK_Create_args_t args = {0, memory_class, {{device}}};
      return gex_MK_Create(&kind, client(), &args, 0);
    };
  };
  expect_refusal(GASNET_ERR_BAD_ARG, "no GEX_MK_CLASS_HIP", create(GEX_MK_CLASS_HIP, 0));
  expect_refusal(GASNET_ERR_BAD_ARG, "no GEX_MK_CLASS_ZE", create(GEX_MK_CLASS_ZE, 0));
  expect_refusal(GASNET_ERR_BAD_ARG, "use GEX_MK_HOST", create(GEX_MK_CLASS_HOST, 0));
  for (const int device : {-1, device_count()}) {
    expect_refusal(GASNET_ERR_BAD_ARG, "there is no device " + std::to_string(device),
                   create(GEX_MK_CLASS_CUDA_UVA, device));
  }
  EXPECT_EQ(kind, GEX_MK_INVALID);
}

TEST_F(DeviceSegments, OneIsRefusedForMemoryThatIsNotTheDevicesOrDoesNotFit) {
  Gpu gpu;
  gex_MK_t kind = new_kind();
  gex_Segment_t segment = GEX_SEGMENT_INVALID;
  const auto create = [&](void* address, size_t size) {
    return [&, address, size] {
      return gex_Segment_Create(&segment, client(), address, size, kind, 0);
    };
  };
  uint8_t* allocation = gpu.allocate(2 * kMiB);
  expect_refusal(GASNET_ERR_BAD_ARG, "it is not device memory", create(area(me()), kKiB));
  expect_refusal(GASNET_ERR_BAD_ARG, "its allocation ends after 1048576 bytes",
                 create(allocation + kMiB, kMiB + 1));
  expect_refusal(GASNET_ERR_BAD_ARG, "zero bytes", create(nullptr, 0));
  expect_refusal(GASNET_ERR_RESOURCE, "out of memory", create(nullptr, size_t{1} << 40));
  gex_MK_Destroy(kind, 0);
  expect_refusal(GASNET_ERR_BAD_ARG, "has been destroyed", create(allocation, kMiB));
  if (device_count() > 1) {
    kind = new_kind((my_device() + 1) % device_count());
    expect_refusal(GASNET_ERR_BAD_ARG, "it is on device " + std::to_string(my_device()),
                   create(allocation, kMiB));
    gex_MK_Destroy(kind, 0);
  }
  EXPECT_EQ(segment, GEX_SEGMENT_INVALID);
}

}  // namespace
}  // namespace nabe::behaviour
