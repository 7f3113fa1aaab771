// What the device tests share: a GPU driven as a program would drive it, and published segments.
// They run on whichever libcuda.so.1 is found, and are skipped if it has no device.
#pragma once

#include <gasnet_mk.h>

#include "net/cuda/driver.h"
#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {

class WithDevice : public InJob {
 protected:
  void SetUp() override;
};

int device_count();
// Ranks take the devices in turn.
inline int my_device() { return static_cast<int>(me()) % device_count(); }

gex_MK_t new_kind(int device = my_device());

// The program's own hold on its rank's device, which is current while this lives.
class Gpu {
 public:
  Gpu();
  Gpu(const Gpu&) = delete;
  ~Gpu();

  net::cuda::Context context() const { return context_; }
  // It is freed with this.
  uint8_t* allocate(size_t size);
  // Between any two addresses. It returns when the bytes have landed.
  void copy(void* to, const void* from, size_t size) const;

 private:
  int id_ = 0;
  net::cuda::Context context_ = nullptr;
  net::cuda::Stream stream_ = nullptr;
  std::vector<net::cuda::Address> allocations_;
};

// Memory on every rank that transfers can name, and that its own rank can check.
class Memory {
 public:
  enum Kind { kAttached, kProgramsHost, kDevice, kProgramsDevice };
  static constexpr size_t kSize = 24 * kMiB;

  // Both are collective.
  explicit Memory(Kind kind, gex_EP_t ep = GEX_EP_INVALID);
  Memory(const Memory&) = delete;
  ~Memory();

  gex_EP_t ep() const { return ep_; }
  gex_Segment_t segment() const { return segment_; }
  gex_TM_t pair_to(const Memory& remote) const {
    return gex_TM_Pair(ep_, gex_EP_QueryIndex(remote.ep_));
  }
  uint8_t* at(Rank rank, size_t offset = 0) const;

  void write(size_t offset, const Bytes& data) const;
  Bytes read(size_t offset, size_t size) const;
  testing::AssertionResult holds(size_t offset, const Bytes& expected) const {
    return behaviour::holds(read(offset, expected.size()).data(), expected);
  }

 private:
  bool on_device() const { return kind_ >= kDevice; }

  Kind kind_;
  Gpu gpu_;
  Bytes host_;
  gex_EP_t ep_;
  gex_Segment_t segment_ = GEX_SEGMENT_INVALID;
};

}  // namespace nabe::behaviour
