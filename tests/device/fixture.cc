#include "tests/device/fixture.h"

#include <cstring>

namespace nabe::behaviour {

using net::cuda::Address;
using net::cuda::check;
using net::cuda::driver;

int device_count() {
  static const int found = [] {
    int count = 0;
    try {
      if (driver().cuInit(0) == net::cuda::kSuccess) driver().cuDeviceGetCount(&count);
    } catch (const std::runtime_error&) {
      count = 0;  // there is no driver
    }
    return count;
  }();
  return found;
}

void WithDevice::SetUp() {
  InJob::SetUp();
  if (device_count() != 0) return;
  EXPECT_EQ(std::getenv("EXPECT_DEVICES"), nullptr) << "the driver has no device";
  GTEST_SKIP() << "this machine has no GPU";
}

gex_MK_t new_kind(int device) {
  gex_MK_Create_args_t args = {};
  args.gex_class = GEX_MK_CLASS_CUDA_UVA;
  args.gex_args.gex_class_cuda_uva.gex_CUdevice = device;
  gex_MK_t kind = GEX_MK_INVALID;
  EXPECT_EQ(gex_MK_Create(&kind, client(), &args, 0), GASNET_OK);
  return kind;
}

Gpu::Gpu() {
  check(driver().cuDeviceGet(&id_, my_device()), "find the device");
  check(driver().cuDevicePrimaryCtxRetain(&context_, id_), "open the device");
  check(driver().cuCtxPushCurrent_v2(context_), "use the device");
  check(driver().cuStreamCreate(&stream_, net::cuda::kStreamNonBlocking), "create a stream");
}

Gpu::~Gpu() {
  for (const Address address : allocations_) EXPECT_EQ(driver().cuMemFree_v2(address), 0);
  driver().cuStreamDestroy_v2(stream_);
  net::cuda::Context current = nullptr;
  driver().cuCtxPopCurrent_v2(&current);
  EXPECT_EQ(current, context_) << "the library has changed the current context";
  driver().cuDevicePrimaryCtxRelease_v2(id_);
}

uint8_t* Gpu::allocate(size_t size) {
  check(driver().cuMemAlloc_v2(&allocations_.emplace_back(), size), "allocate");
  return reinterpret_cast<uint8_t*>(allocations_.back());
}

void Gpu::copy(void* to, const void* from, size_t size) const {
  check(driver().cuMemcpyAsync(reinterpret_cast<Address>(to), reinterpret_cast<Address>(from), size,
                               stream_),
        "start a copy");
  check(driver().cuStreamSynchronize(stream_), "finish a copy");
}

Memory::Memory(Kind kind, gex_EP_t ep) : kind_(kind), ep_(ep) {
  if (!ep_) ep_ = kind == kAttached ? endpoint() : new_endpoint();
  if (kind == kAttached) return;
  // The program's segments start inside their allocations, at an odd address.
  constexpr size_t kLead = 4099;
  uint8_t* address = nullptr;
  if (kind == kProgramsDevice) address = gpu_.allocate(kLead + kSize) + kLead;
  if (kind == kProgramsHost) {
    host_.resize(kLead + kSize);
    address = &host_[kLead];
  }
  gex_MK_t memory_kind = on_device() ? new_kind() : GEX_MK_HOST;
  EXPECT_EQ(gex_Segment_Create(&segment_, client(), address, kSize, memory_kind, 0), GASNET_OK);
  if (on_device()) gex_MK_Destroy(memory_kind, 0);
  EXPECT_TRUE(!address || gex_Segment_QueryAddr(segment_) == address);
  EXPECT_EQ(gex_EP_BindSegment(ep_, segment_, 0), GASNET_OK);
  EXPECT_EQ(gex_EP_PublishBoundSegment(world(), &ep_, 1, 0), GASNET_OK);
}

Memory::~Memory() {
  barrier();
  if (segment_) gex_Segment_Destroy(segment_, 0);
}

uint8_t* Memory::at(Rank rank, size_t offset) const {
  if (kind_ == kAttached) return area(rank, offset);
  void* base = nullptr;
  gex_Event_Wait(gex_EP_QueryBoundSegmentNB(pair_to(*this), rank, &base, nullptr, nullptr, 0));
  return static_cast<uint8_t*>(base) + offset;
}

void Memory::write(size_t offset, const Bytes& data) const {
  if (on_device()) return gpu_.copy(at(me(), offset), data.data(), data.size());
  std::ranges::copy(data, at(me(), offset));
}

Bytes Memory::read(size_t offset, size_t size) const {
  if (!on_device()) return {at(me(), offset), at(me(), offset + size)};
  Bytes data(size);
  gpu_.copy(data.data(), at(me(), offset), size);
  return data;
}

}  // namespace nabe::behaviour
