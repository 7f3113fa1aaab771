// Memory kinds, and the steps in a segment's life that are particular to device memory.
#pragma once

#include "core/ops/rma/remote_operations.h"
#include "core/ops/segment/segment.h"

namespace nabe {

// One device's memory. Its segments keep the device open by themselves, so they may outlive it.
struct MemoryKind {
  std::shared_ptr<device::Copier> copier;
  Notes notes;
};

class DeviceSegments {
 public:
  DeviceSegments(Job& job, const Directory& directory, Engine& engine, Transports& transports,
                 device::Devices& devices, rma::RemoteOperations& operations)
      : job_(job),
        directory_(directory),
        engine_(engine),
        transports_(transports),
        devices_(devices),
        operations_(operations) {}

  // These three throw Refusal.
  MemoryKind& create_kind(int device_number);
  MemoryKind& live_kind(const void* handle);
  // Gives the segment its memory and its description, and exposes it if the network card reaches
  // it.
  void place(Segment& segment, const MemoryKind& kind, void* address, size_t size);

  void destroy_kind(const MemoryKind& kind);
  // Whether neighbours may have mapped memory that the program has since freed.
  static bool is_shared_and_freed(const Segment& segment);
  // Returns once no neighbour has the segment mapped, so that its memory can be freed.
  void recall(const Segment& segment, const char* call);

 private:
  Job& job_;
  const Directory& directory_;
  Engine& engine_;
  Transports& transports_;
  device::Devices& devices_;
  rma::RemoteOperations& operations_;
  std::mutex mutex_;
  std::map<const void*, std::unique_ptr<MemoryKind>> kinds_;
  std::atomic_flag warned_;
};

}  // namespace nabe
