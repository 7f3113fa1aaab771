// Contiguous put and get, and atomics, where the inline paths do not apply. A transfer is a copy if
// the segment is mapped here, the card's work if the card reaches it, and otherwise the peer's.
#pragma once

#include "core/ops/rma/remote_operations.h"

namespace nabe::rma {

// The peer's end of a transfer. It is a value, so it can outlive the call and its team.
struct FarEnd {
  Target target() const { return {peer, endpoint}; }
  Place place() const { return {peer._job_rank, segment.key, address - segment.base}; }
  FarEnd operator+(size_t offset) const {
    FarEnd further = *this;
    further.address += offset;
    return further;
  }

  bool is_put;
  Peer peer;
  uint32_t endpoint;
  SegmentView segment;
  uintptr_t address;
  Rdma* card;  // null unless it reaches the segment
  Reason reason;
};

// Each call returns false only if it was immediate and found no room. The caller has entered.
class Rma {
 public:
  Rma(const Directory& directory, Engine& engine, Transports& transports, device::Devices& devices,
      RemoteOperations& operations)
      : directory_(directory),
        engine_(engine),
        transports_(transports),
        devices_(devices),
        operations_(operations) {}

  // The local bytes are on a device if the target's local endpoint has a device segment.
  bool put(const Target& target, void* to, const void* from, size_t size,
           const Completion& completion, const Reason& reason, bool immediate);
  bool get(const Target& target, void* to, const void* from, size_t size, Counter& done,
           const Reason& reason, bool immediate);
  // `result` takes the old value, of `size` bytes, unless it is null.
  bool apply(const Target& target, const AtomicRequest& request, void* result, size_t size,
             Counter& done, const SendOptions& options);

  bool involves_device(const Target& target, const SegmentView& segment) const {
    return segment.on_device() || directory_.has_device_segment(target.local_endpoint);
  }

 private:
  using Local = std::span<std::byte>;

  FarEnd far_end(bool is_put, const Target& target, const void* address, size_t size,
                 const Reason& reason);
  void use_own_network(FarEnd& far, uint32_t local_endpoint);
  bool by_card(const FarEnd& far, Local local, const Completion& completion, bool immediate);
  bool by_peer(const FarEnd& far, Local local, Counter& done, bool immediate);

  // device_routes.cc
  bool with_device(const FarEnd& far, Local local, uint32_t local_endpoint,
                   const Completion& completion, bool immediate);
  bool route(const FarEnd& far, Local local, uint32_t local_endpoint, const Completion& completion,
             bool immediate);
  bool stage(const FarEnd& far, const std::shared_ptr<const device::Mapped>& own, Local local,
             const Completion& completion, bool immediate);
  std::optional<bool> relay_host_memory(const FarEnd& far, Local local, uint32_t local_endpoint,
                                        const Completion& completion, bool immediate);
  bool by_relay(const FarEnd& far, const Place& local, size_t size, size_t piece_size,
                Counter& done, bool immediate, std::function<void(Bytes)> answered = {});

  const Directory& directory_;
  Engine& engine_;
  Transports& transports_;
  device::Devices& devices_;
  RemoteOperations& operations_;
};

}  // namespace nabe::rma
